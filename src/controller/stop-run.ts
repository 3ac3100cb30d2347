// One attempt to stop all of a run: its sessions in shared servers, and its processes.
import { setTimeout as sleep } from 'node:timers/promises';
import type { EndingEvent } from '../core/model/ending';
import type { Holding } from '../core/model/hosted';
import { isSame } from '../core/model/identity';
import type { RunRecord } from '../core/model/record';
import { testForHost } from '../harnesses/recognise';
import { liveRecords, readSampled } from '../store/records';
import { attempt } from '../system/files';
import { knownMembers, listed, type Member } from '../system/members';
import type { ProcessTable } from '../system/process-table';
import { findRunMembers } from '../system/run-members';
import type { HeldRecord } from './held-record';
import { endSessions, findUntold } from './hosted';
import type { MonitorLink } from './monitor-link';
import { scanSurely, sweep } from './sweep';

export type Exit = Omit<EndingEvent & { type: 'gone' }, 'type'>;

/** Records the end and gives true, unless a shared server is to be asked again. `gone` is the top process's exit. */
export async function stopRun(
  held: HeldRecord,
  link: MonitorLink,
  gone: Promise<Exit> | null,
  forcedBefore = false,
): Promise<boolean> {
  const { top, marker, stopping, origin, takeovers, hosted } = held.value;
  if (hosted.length > 0) held.confirm();
  // The tools of a session that goes on are left to it: their death would only prompt the model again.
  const first = hosted.length > 0 ? await endSessions(hosted) : { over: [], pending: [], unstopped: [] };
  const sessions = hosted.map((holding) => ({ ...holding, sure: first.over.includes(holding) }));
  const { forced, left } = await sweep({
    top,
    marked: marker !== null && origin === 'launched' && takeovers === 0,
    scan: (table, known) => scan(held.value, table, known, sessions),
    forceDue: () => held.value.stopping?.due ?? 0,
    asked: stopping?.asked,
    beforeScan: () => held.confirm(),
    beforeAsking: (asked, members) => {
      const known = members.length > 0 ? knownMembers(members) : held.value.members;
      held.update({ stopping: { due: held.value.stopping?.due ?? 0, asked }, members: known });
    },
  });
  const survived = left.some((member) => isSame(member, top));
  const exit = gone && !survived ? await Promise.race([gone, sleep(100, null)]) : null;
  const untold = (await link.placeSessions()) ? [] : findUntold({ ...held.value, hosted });
  const isNew = ({ ref, sure }: Holding) =>
    !hosted.some((each) => each.ref.session === ref.session && each.sure === sure);
  if (held.value.hosted.some(isNew)) return stopRun(held, link, gone, forced || forcedBefore);
  // The sweep, or a client's last words, can have begun another turn.
  const ended = first.over.filter(({ ref }) => !first.unstopped.some(({ session }) => session === ref.session));
  const second = await endSessions(ended);
  const unstopped = [...first.unstopped, ...second.unstopped, ...untold];
  const pending = [...first.pending, ...second.pending];
  const changes = { members: knownMembers(left), sweeps: held.value.sweeps + 1, hosted: pending, unstopped };
  const { exitCode = null, signal = null } = held.value.topExit ?? exit ?? {};
  const survivors = left.filter((member) => !member.shared).length + unstopped.length;
  const over = pending.length + untold.length === 0;
  if (!over) held.update({ ...changes, topExit: { exitCode, signal } });
  else held.advance({ type: 'swept', forced: forced || forcedBefore, survivors, exitCode, signal }, changes);
  return over;
}

/** The run's processes as they are now. */
export function findAll(record: RunRecord): Member[] {
  return scanSurely((table) => scan(record, table, [], record.hosted));
}

function scan(record: RunRecord, table: ProcessTable, known: Member[], sessions: Holding[]): Member[] {
  const stored = attempt(() => readSampled(record.id));
  const sampled = { members: [...knownMembers(known), ...(stored?.members ?? [])], tags: stored?.tags ?? [] };
  const found = known.filter(({ inHost }) => inHost);
  const hosted = sessions.map((holding) => ({ ...holding, processes: [...holding.processes, ...found] }));
  return listed(findRunMembers(table, { ...record, hosted }, sampled, liveRecords(record.id), testForHost));
}
