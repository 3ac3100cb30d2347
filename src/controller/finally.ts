// The `--finally` command: it runs once after any ending, under a time limit of its own.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { FinallyOutcome } from '../core/model/record';
import { describeFinally } from '../core/present/wording';
import { testForHost } from '../harnesses/recognise';
import { elapsed } from '../system/clock';
import { attempt, statOf } from '../system/files';
import { finallyMarker, finallyTags, withMarker } from '../system/markers';
import { findMembers, type Member } from '../system/members';
import type { ProcessTable } from '../system/process-table';
import { reader } from '../system/processes';
import type { HeldRecord } from './held-record';
import { scanSurely, sweep } from './sweep';
import { say } from './say';

const LONGEST_GRACE = 5000;

export async function runFinally(held: HeldRecord): Promise<void> {
  const { id, marker, born, multiplexer, grace, finally: earlier } = held.value;
  const wanted = held.secrets?.finally;
  if (!wanted || (earlier && !earlier.lingers)) return;
  const due = earlier?.due ?? elapsed() + wanted.timeout;
  // It is recorded before it starts, so that a controller that takes over never starts it again.
  if (!earlier) held.update({ finally: { outcome: 'running', exitCode: null, due, lingers: true } });
  const child = earlier ? null : start(held, wanted.command);
  const top = attempt(() => (child?.pid === undefined ? null : reader.get(child.pid)));
  const scan = (table: ProcessTable, known: Member[] = []) =>
    findMembers(table, { top, known, tags: finallyTags(id, marker), born, multiplexer, isHost: testForHost });
  const lingers = () => attempt(() => scanSurely(scan).some((member) => !member.shared)) ?? true;

  const exited =
    child &&
    once(child, 'exit').then(
      ([code]) => outcomeOf(code as number | null),
      () => outcomeOf(null),
    );
  const known = earlier?.outcome === 'running' ? null : earlier;
  let outcome: FinallyOutcome | undefined;
  while (!outcome && elapsed() < due) {
    const pause = sleep(Math.min(reader.interval, due - elapsed()), undefined);
    outcome = await Promise.race([exited ?? pause, pause]);
    if (!exited && !lingers()) outcome = known ?? { outcome: 'unknown', exitCode: null };
  }
  if (!outcome) {
    const forceDue = elapsed() + Math.min(grace, LONGEST_GRACE);
    await sweep({ top, marked: false, scan, forceDue: () => forceDue });
  }
  const result = outcome ?? known ?? { outcome: 'timed-out', exitCode: null };
  held.update({ finally: { ...result, due, lingers: outcome !== undefined && child !== null && lingers() } });
  if (result.outcome !== 'succeeded') say(`${describeFinally(result)}.`);
}

function start({ value: { id, marker, cwd, cause }, secrets }: HeldRecord, command: string) {
  const env = { ...secrets?.env, STALLWATCH_RUN: id, STALLWATCH_END_REASON: cause?.reason };
  const windows = process.platform === 'win32';
  const [file = '', ...args] = windows ? [command] : withMarker(finallyMarker(marker), ['/bin/sh', '-c', command]);
  // The run may have removed its own folder, and a report is still wanted.
  return spawn(file, args, {
    cwd: statOf(cwd) ? cwd : undefined,
    env,
    shell: windows,
    stdio: ['ignore', 'inherit', 'inherit'],
  });
}

function outcomeOf(exitCode: number | null): FinallyOutcome {
  return { outcome: exitCode === 0 ? 'succeeded' : 'failed', exitCode };
}
