// Finds the run or the process that a client means.
import { UserError } from '../../core/model/errors';
import { isSame } from '../../core/model/identity';
import type { RunProcess } from '../../core/model/run';
import { quote } from '../../core/model/text';
import { findRunId } from '../../store/find-run';
import { moment } from '../../system/clock';
import { viewProcess } from '../../system/members';
import type { ProcessInfo } from '../../system/process-reader';
import { ProcessTable } from '../../system/process-table';
import { ancestorsOf, reader } from '../../system/processes';
import type { Client } from './client';
import type { LoopFile } from '../observe/loop-file';
import type { Monitor } from './monitor';
import type { LiveRun } from './live-run';

export type Target =
  | { kind: 'run'; run: LiveRun }
  | { kind: 'loop'; file: LoopFile }
  | { kind: 'closed'; id: string }
  | { kind: 'process'; info: ProcessInfo };

export function findTarget(monitor: Monitor, client: Client, wanted: string): Target {
  const pid = /^\s*pid:(.*)$/is.exec(wanted)?.[1]?.trim();
  if (pid !== undefined) return findByPid(monitor, client, pid);
  const runs = monitor.runs.shown().map(({ record }) => record);
  const loops = monitor.loops.live.flatMap((file) => (file.id === null ? [] : { id: file.id, name: file.name, file }));
  // A run that shares its name with a loop is the one that can be acted on.
  const named = loops.filter(({ name }) => !runs.some((run) => run.name === name && !run.end));
  const id = findRunId(wanted, [
    ...runs.filter((run) => !run.end),
    ...loops.map((loop) => (named.includes(loop) ? loop : { ...loop, name: '' })),
  ]);
  const run = monitor.runs.live.get(id);
  const file = loops.find((loop) => loop.id === id)?.file;
  return run ? { kind: 'run', run } : file ? { kind: 'loop', file } : { kind: 'closed', id };
}

function findByPid(monitor: Monitor, client: Client, text: string): Target {
  if (!/^\d{1,10}$/.test(text) || Number(text) === 0) throw new UserError(`pid: ${quote(text)} is not a process id.`);
  const info = reader.get(Number(text));
  if (!info) throw new UserError(`No process has pid ${text}.`);
  const run = [...monitor.runs.live.values()].find(
    ({ record, observer }) =>
      isSame(record.controller, info) ||
      (!record.end && record.hosted.some(({ processes }) => processes.some((each) => isSame(each, info)))) ||
      (!record.end && isSame(record.top, info)) ||
      (record.harness !== 'other' &&
        !record.end &&
        observer.harnesses.leading().some((harness) => harness.process.chain.some((each) => isSame(each, info)))),
  );
  if (run) return { kind: 'run', run };
  const refusal = refusalOf(info, askers(client));
  if (refusal) throw new UserError(`Refused: pid ${info.pid} (${info.name}) ${refusal}.`);
  return { kind: 'process', info };
}

/** The client and all above it: its shell, its terminal, its editor. */
function askers({ pid }: Client): Set<number> {
  const info = reader.get(pid);
  return new Set([pid, ...(info ? ancestorsOf(info).map((ancestor) => ancestor.pid) : [])]);
}

function refusalOf({ pid }: ProcessInfo, asking: Set<number>): string | null {
  if (pid === 1) return "is the system's first process";
  if (pid === process.pid) return "is Stallwatch's monitor";
  if (asking.has(pid)) return 'is the shell or editor that is asking';
  if (!reader.isOwn(pid)) return "is another user's";
  return reader.argv(pid).join('') === '' ? "is the kernel's" : null;
}

/** The processes that a client may attach to, the youngest first. */
export function listAttachable(client: Client): (RunProcess & { cwd: string | null })[] {
  const asking = askers(client);
  const now = moment();
  return ProcessTable.read()
    .all()
    .filter((info) => refusalOf(info, asking) === null)
    .sort((a, b) => b.born - a.born)
    .map((info) => ({
      ...viewProcess({ ...info, shared: false }, now),
      cwd: reader.lastStarted() === null ? null : reader.cwd(info.pid),
    }));
}
