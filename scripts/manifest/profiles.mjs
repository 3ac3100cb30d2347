// The schemas of a profile and of a task. The editor follows no `$ref` in a manifest, so each must stand alone.
import * as z from 'zod/mini';
import { LAUNCH_ENTRIES, LAUNCH_OPTIONS } from '../../src/core/model/launch.ts';
import { STOPPING_ALERTS } from '../../src/core/model/limits.ts';
import { COMMAND_HELP, profileSchema } from '../../src/editor/launch/profile.ts';
import { SPELLINGS } from './spellings.mjs';

const SNIPPET = {
  name: '${1:fix-tests}',
  command: '${2:./agent-loop.sh}',
  args: ['${3:Fix the failing tests}'],
  background: true,
  ttl: '${4:1h}',
};

export function profilesSetting() {
  const patternProperties = Object.fromEntries(
    Object.entries(SPELLINGS).flatMap(([kind, spelling]) => {
      const keys = LAUNCH_ENTRIES.flatMap(([key, { takes }]) => (takes === kind ? key : []));
      return keys.length > 0 ? [[`^(${keys.join('|')})$`, spelling]] : [];
    }),
  );
  return {
    type: 'array',
    default: [],
    scope: 'resource',
    markdownDescription:
      "What **Start Harness…** and the `stallwatch` task type can run, and under which limits. The user's, the workspace's and each folder's are all offered.",
    items: {
      type: 'object',
      required: z.toJSONSchema(profileSchema).required,
      additionalProperties: false,
      defaultSnippets: [{ label: 'Profile', body: SNIPPET }],
      properties: Object.fromEntries(profileKeys()),
      // Beside `properties`, the editor would not apply these to the keys that are listed there.
      allOf: [{ patternProperties }],
    },
  };
}

/** Of a task's definition the editor reads only `properties`, so each has its own pattern. */
export function taskDefinition() {
  const keys = profileKeys()
    .filter(([key]) => key !== 'name' && key !== 'background')
    .map(([key, schema]) => [key, { ...schema, ...SPELLINGS[LAUNCH_OPTIONS[key]?.takes] }]);
  const description = "A profile from stallwatch.profiles. The task's other keys replace the profile's.";
  return {
    type: 'stallwatch',
    when: 'processExecutionSupported',
    properties: { profile: { type: 'string', description }, ...Object.fromEntries(keys) },
  };
}

function profileKeys() {
  return Object.entries(z.toJSONSchema(profileSchema).properties).map(([key, { anyOf, ...schema }]) => {
    const help = COMMAND_HELP[key] ?? LAUNCH_OPTIONS[key].profileHelp ?? LAUNCH_OPTIONS[key].help;
    const items = anyOf?.find((each) => each.items) && { items: { enum: STOPPING_ALERTS } };
    return [key, { ...items, type: anyOf?.map(({ type }) => type), ...schema, description: `${help}.` }];
  });
}
