import { SETTINGS } from '../../src/core/model/settings.ts';
import { profilesSetting } from './profiles.mjs';
import { SPELLINGS } from './spellings.mjs';

const names = (description) => ({ type: ['string', 'array'], items: { type: 'string' }, description });

const TRACE = {
  type: 'object',
  required: ['files'],
  anyOf: [{ required: ['fall'] }, { required: ['rise'] }],
  additionalProperties: false,
  defaultSnippets: [{ label: 'Trace', body: { files: '${1:logs/*.jsonl}', fall: ['${2:tests.failed}'] } }],
  properties: {
    files: names('Globs, relative to the workspace folder.'),
    fall: names('Fields that should fall to 0, as dotted paths.'),
    rise: names('Fields that should rise, as dotted paths.'),
    tick: { type: 'string', description: "The field that holds the tick's number." },
  },
};

/** By what a setting takes. No workspace can set one, unless its scope is given here. */
const SCHEMAS = {
  amount: { type: 'integer', minimum: 0 },
  duration: { type: 'string', ...SPELLINGS.duration },
  size: { type: 'string', ...SPELLINGS.size },
  switch: { type: 'boolean' },
  command: { type: 'string' },
  folders: { type: 'array', items: { type: 'string' } },
  traces: { type: 'array', items: TRACE, scope: 'window' },
};

export function configuration() {
  const settings = [
    { name: 'profiles', group: 'Runs', schema: profilesSetting() },
    ...Object.entries(SETTINGS).map(([name, setting]) => ({ name, group: setting.group, schema: schemaOf(setting) })),
  ];
  return [...new Set(settings.map(({ group }) => group))].map((title) => {
    const members = settings.filter(({ group }) => group === title);
    const properties = members.map(({ name, schema }, order) => [`stallwatch.${name}`, { ...schema, order }]);
    return { title, properties: Object.fromEntries(properties) };
  });
}

function schemaOf({ takes, default: value, help }) {
  if (!(takes in SCHEMAS)) throw new Error(`A setting takes "${takes}", for which SCHEMAS has nothing.`);
  return { scope: 'machine', ...SCHEMAS[takes], default: value, markdownDescription: `${help}.` };
}
