// `node --import tsx test/bench/soak.mjs [MINUTES]`: runs come and go while the monitor's memory and descriptors are printed.
import { setTimeout as sleep } from 'node:timers/promises';
import { tick } from '../support/rows.mjs';
import { Sandbox } from '../support/sandbox.mjs';
import { openWindow } from '../support/window.mjs';
import { keepBusy, startAgent } from './fleet.mjs';
import { descriptorsOf, rssOf } from './measure.mjs';

const box = new Sandbox();
try {
  box.configure({ historyMaxRuns: 500 });
  const window = await openWindow(box);
  const pid = await box.monitor();
  const agents = [startAgent(box, 'steady')];
  const rest = keepBusy(agents);
  const harness = box.fake(
    `for (let id = 0; ; id++) { emit('tool-start', { id, name: 'Bash', input: id }); await sleep(500); emit('tool-end', { id }); }`,
  );
  const began = Date.now();
  const ROUND = 5000;
  for (let round = 0; round <= (Number(process.argv[2] ?? 60) * 60_000) / ROUND; round++) {
    if (agents.push(startAgent(box, round % 10)) > 5) agents.splice(1, 1)[0].child.kill();
    await box.detach(['--ttl', '8s'], harness);
    box.append('.allium-loop/a.trace.jsonl', tick(1 + (round % 6), 5));
    window.notices.length = 0;
    await sleep(began + (round + 1) * ROUND - Date.now());
    if (round % 60 === 0)
      console.log(
        `${round / 12} min: ${rssOf(pid).toFixed(1)} MiB, ${descriptorsOf(pid)} descriptors, ${window.snapshot.runs.length} live`,
      );
  }
  rest();
} finally {
  await box.dispose();
}
