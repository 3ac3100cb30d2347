// The demo's scripted stand-in for an agent. It calls no model: it writes a trace that improves and then goes flat.
import { appendFileSync, mkdirSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { LOOP_FOLDER, TIMINGS_FILE, TRACE_SUFFIX } from '../loops/trace-names';
import { print } from './output';

const FAILED_TESTS = [9, 6, 4, 2];
const PHASE_MS = 1500;
/** Without a TTL it ends by itself, after about two minutes. */
const LAST_TICK = 30;

export async function demoAgent(): Promise<number> {
  const append = (path: string, row: object) => appendFileSync(path, `${JSON.stringify(row)}\n`);
  const report = (event: object) => append(process.env.STALLWATCH_EVENTS ?? devNull, event);
  mkdirSync(LOOP_FOLDER, { recursive: true });
  await print('This is a scripted stand-in, not a real agent. It converges, stalls, and runs into its TTL.');
  report({ type: 'turn-start' });
  for (let tick = 1; tick <= LAST_TICK; tick++) {
    const failed = FAILED_TESTS[tick - 1] ?? 2;
    const phases = [
      { name: 'implement', reason: `${failed} tests fail` },
      { name: 'weed', reason: 'code changed this tick' },
    ];
    report({ type: 'request-start' });
    await sleep(PHASE_MS / 2);
    report({ type: 'usage', input: 900, output: 350, cacheRead: 4000 * tick });
    for (const { name } of phases) {
      report({ type: 'tool-start', id: name, name, input: { tick } });
      await sleep(PHASE_MS);
      report({ type: 'tool-end', id: name, output: `${failed} failed` });
      append(join(LOOP_FOLDER, TIMINGS_FILE), { ts: new Date(), agent: `demo:${name}`, duration_ms: PHASE_MS });
    }
    const metrics = {
      tests: { passed: 12 - failed, failed },
      weed: 'dirty',
      uncovered_obligations: Math.max(0, 3 - tick),
    };
    append(join(LOOP_FOLDER, `demo${TRACE_SUFFIX}`), {
      tick,
      phases,
      ...metrics,
      open_questions: { blocking: 0, parked: 0 },
    });
    await print(`tick ${tick}: ${failed} tests fail${tick > FAILED_TESTS.length ? ', as before' : ''}`);
  }
  report({ type: 'turn-end' });
  return 0;
}
