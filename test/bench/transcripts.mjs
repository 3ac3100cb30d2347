// Claude Code transcripts with the shape of real ones: about 2 KB a row, results of very mixed sizes, some not ASCII.
import fs from 'node:fs';
import { dirname } from 'node:path';
import { claude } from '../support/rows.mjs';

let seed = 1;
const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
const hex = (length) => Array.from({ length }, () => Math.floor(random() * 16).toString(16)).join('');
const uuid = () => [8, 4, 4, 4, 12].map(hex).join('-');
const SOURCE = fs.readFileSync(new URL('../../src/core/activity/activity.ts', import.meta.url), 'utf8').repeat(8);

function excerpt(typical) {
  const length = Math.min(60_000, Math.floor(typical * Math.exp((random() + random() + random() - 1.5) * 3)));
  const from = Math.floor(random() * (SOURCE.length - length));
  return SOURCE.slice(from, from + length) + (random() < 0.3 ? ' → ✓' : '');
}

/** One model call and its tool's result, as text. */
export function step(sessionId, at) {
  const id = `toolu_${hex(24)}`;
  const common = () => ({
    parentUuid: uuid(),
    isSidechain: false,
    uuid: uuid(),
    userType: 'external',
    cwd: '/home/user/project',
    sessionId,
    version: '2.1.358',
    gitBranch: 'main',
  });
  const [name, input] =
    random() < 0.5
      ? ['Bash', { command: `grep -rn ${hex(6)} src`, description: 'Search' }]
      : ['Edit', { file_path: `/src/${hex(4)}.ts`, old_string: excerpt(150), new_string: excerpt(200) }];
  const call = claude.call(id, name, input, at, { ...common(), requestId: `req_${hex(24)}` });
  Object.assign(call.message, { id: `msg_${hex(24)}`, model: 'claude-sonnet-4-5', type: 'message' });
  const thought = {
    ...call,
    ...common(),
    message: { ...call.message, content: [{ type: 'text', text: excerpt(200) }] },
  };
  const output = excerpt(700);
  const result = claude.result(id, output, at, {
    ...common(),
    toolUseResult: { stdout: output, stderr: '', interrupted: false },
  });
  return [thought, call, result].map((each) => `${JSON.stringify(each)}\n`).join('');
}

export function writeTranscript(path, bytes) {
  const sessionId = uuid();
  let at = Date.now() - 30 * 86_400_000;
  let text = `${JSON.stringify(claude.prompt('go', at, { sessionId }))}\n`;
  fs.mkdirSync(dirname(path), { recursive: true });
  for (let written = 0; written < bytes; written += text.length, text = '') {
    while (text.length < Math.min(bytes - written, 2 ** 20)) text += step(sessionId, (at += 1000));
    fs.appendFileSync(path, text);
  }
  return path;
}
