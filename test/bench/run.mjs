// `npm run bench [-- NAME…]`: measures each row beside its peer, and prints a Markdown table.
import { execFileSync } from 'node:child_process';
import 'tsx';

execFileSync(process.execPath, ['scripts/build.mjs']);
const { Sandbox } = await import('../support/sandbox.mjs');
const benchmarks = {
  ...(await import('./controller.mjs')),
  ...(await import('./monitor.mjs')),
  ...(await import('./editor.mjs')),
};
const wanted = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(benchmarks);
const unknown = wanted.find((name) => !(name in benchmarks));
if (unknown) throw new Error(`No benchmark is named ${unknown}. There are: ${Object.keys(benchmarks).join(', ')}`);

console.log('| What | Stallwatch | Beside | Ratio | Target |\n|---|---|---|---|---|');
for (const name of wanted) {
  const box = new Sandbox();
  try {
    await benchmarks[name](box);
  } finally {
    await box.dispose();
  }
}
