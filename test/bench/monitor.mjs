import assert from 'node:assert/strict';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { CLI, isAlive, NODE } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';
import { openWindow } from '../support/window.mjs';
import { keepBusy, startAgent } from './fleet.mjs';
import { cpuShares, descriptorsOf, MiB, peer, race, row, rssOf, time } from './measure.mjs';
import { writeTranscript } from './transcripts.mjs';

const ccusage = (box) => (peer('ccusage') ? time(box, [peer('ccusage'), 'claude', 'daily', '--offline', '--json']) : 0);

async function withoutMonitor(box) {
  for (const { pid } of box.monitors()) {
    process.kill(pid, 'SIGTERM');
    await until(() => !isAlive(pid));
  }
}

export async function coldStart(box) {
  for (let number = 0; number < 5; number++) startAgent(box, number).work();
  await box.ok(['status']);
  const descriptors = descriptorsOf(await box.monitor());
  const originals = Array.from({ length: 100 }, (_, index) => writeTranscript(box.path(`seed-${index}`), 0.2 * MiB));
  for (let index = 0; index < 10_000; index++) {
    const text = fs.readFileSync(originals[index % 100], 'latin1').replaceAll('"msg_', `"m${index}_`);
    box.write(`../home/.claude/projects/old-${index % 200}/s${index}.jsonl`, Buffer.from(text, 'latin1'));
  }
  const [ours, theirs] = await race(5, [
    async () => (await withoutMonitor(box), time(box, [NODE, CLI, 'status', '--json'])),
    () => ccusage(box),
  ]);
  assert.deepEqual(
    (await box.json('status')).map(({ state, tokens }) => [state, tokens.output]),
    Array(5).fill(['model', 50]),
  );
  row('Cold `status`, 2 GB in 10,000 files and 5 live runs', ours, 'ms', {
    limit: theirs / 4,
    against: 'ccusage',
    theirs,
  });
  row("The monitor's descriptors there", descriptorsOf(await box.monitor()), '', {
    limit: descriptors + 2,
    against: 'With no history',
    theirs: descriptors,
  });
}

export async function check(box) {
  const files = Array.from({ length: 10 }, (_, index) =>
    writeTranscript(box.path(`../home/.claude/projects/p/s${index}.jsonl`), 20 * MiB),
  );
  const bare = box.fake(
    `for (const path of process.argv.slice(2)) for await (const line of require('readline').createInterface({ input: fs.createReadStream(path) })) JSON.parse(line);`,
  );
  const gauge = box.write(
    'gauge.cjs',
    `process.on('exit', () => require('fs').writeFileSync('peak', String(process.resourceUsage().maxRSS / 1024)));`,
  );
  const [ours, loop, theirs] = await race(7, [
    () => time(box, [NODE, '--require', gauge, CLI, 'check', '--json', ...files]),
    () => time(box, [...bare, ...files]),
    () => ccusage(box),
  ]);
  row('`check` on 200 MB', ours, 'ms', { limit: loop, against: 'readline and `JSON.parse`', theirs: loop });
  row('`check` on 200 MB', ours, 'ms', { limit: theirs, against: 'ccusage', theirs });
  row('`check` on 200 MB, peak memory', Number(box.read('peak')), 'MiB', { limit: 128 });
}

export async function load(box) {
  // Something starts every second, as on a machine in use, so the process table is never known to be unchanged.
  box.spawn(
    ['sh', '-c', 'for n in $(seq 1000); do sleep 100000 & done; echo 1 > all.mark; while :; do sleep 1; done'],
    { stdio: 'ignore' },
  );
  await box.marked('all');
  const window = await openWindow(box);
  const pid = await box.monitor();
  const agents = [];
  const rest = keepBusy(agents);
  let twenty;
  for (const size of [0, 20, 200]) {
    while (agents.length < size) agents.push(startAgent(box, agents.length));
    await until(() => window.snapshot?.runs.length === size);
    await sleep(30_000);
    const [cpu] = await cpuShares([pid], 30);
    if (size === 20) twenty = cpu;
    row(`The monitor among 1,000 processes, ${size} busy runs, CPU`, cpu, '%', {
      limit: { 0: 0.1, 20: 1, 200: 10 * twenty }[size],
    });
    row(`The same, memory`, rssOf(pid), 'MiB', { limit: size === 20 ? 100 : undefined });
  }
  rest();
}

export async function history(box) {
  await box.ok(['run', '--', 'true']);
  const [{ id }] = await box.json('history');
  await withoutMonitor(box);
  const files = ['run.json', 'seen.json'].map((name) => [name, box.read(`../state/runs/${id}/${name}`)]);
  for (let index = 1; index < 10_000; index++) {
    for (const [name, text] of files) box.write(`../state/runs/r${index}/${name}`, text.replace(id, `r${index}`));
    box.write(`../state/ended/${Date.now() - index * 60_000}-r${index}-2`, '');
  }
  const [cli] = await race(11, [() => time(box, [NODE, CLI, 'history'])]);
  const window = await openWindow(box);
  const [page] = await race(11, [
    async () => {
      const began = performance.now();
      assert.equal((await window.request('history', { limit: 50, offset: 0, filter: '' })).runs.length, 50);
      return performance.now() - began;
    },
  ]);
  row('`history` of 10,000 runs', cli, 'ms', { limit: 200 });
  row("The tree's first page of them, from the monitor", page, 'ms', { limit: 200 });
}
