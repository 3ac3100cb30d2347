// A copy of dist/ in a sandbox, which a test may delete, and whose clock it may set.
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { CLI, NODE } from './sandbox.mjs';

/** All of its processes take the system clock to be off by as many ms as `setClock` last said. */
export function install(box, name = 'dist') {
  const folder = join(box.root, name);
  const script = join(folder, 'cli.js');
  const offset = box.write('clock', box.read('clock') || '0');
  const clock = `{ const { now } = Date; Date.now = () => now() + Number(require('fs').readFileSync(${JSON.stringify(offset)})); }`;
  fs.cpSync(dirname(CLI), folder, { recursive: true });
  fs.writeFileSync(script, fs.readFileSync(CLI, 'utf8').replace(/^#!.*/, `'use strict'; ${clock}`));
  return {
    command: [NODE, script],
    setClock: (ms) => box.write('clock', `${ms}`),
    remove: () => fs.rmSync(folder, { recursive: true }),
  };
}
