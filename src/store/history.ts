// Ended runs and loops. They are ordered by the names in one folder, `ENDED_MS-ID-KILOBYTES`, so that a page of history
// reads only its own runs.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Account, newAccount } from '../core/model/account';
import { messageOf } from '../core/model/errors';
import { isLoopId } from '../core/model/loop-id';
import type { RunRecord } from '../core/model/record';
import type { Run } from '../core/model/run';
import type { Settings } from '../core/model/settings';
import { viewLoop, viewRun } from '../core/present/view';
import { moment } from '../system/clock';
import { attempt, listFolder, statOf } from '../system/files';
import { viewProcess } from '../system/members';
import { locate } from '../system/place';
import { findProcess } from '../system/processes';
import { readAccount } from './accounts';
import { folderOf, runClaims } from './claims';
import { readLoop } from './loops';
import { makeFolder, PATHS, runFile, runFolder } from './paths';
import { liveIds, readRecord, unlistLive } from './records';
import { addToIndex, readIndex, removeFromIndex, type Summary } from './summaries';

interface HistoryEntry {
  id: string;
  endedAt: number;
  kilobytes: number;
  /** Its name in the folder. */
  file: string;
}

/** Closed runs, newest first. */
function listClosed(): HistoryEntry[] {
  const entries: HistoryEntry[] = [];
  for (const file of listFolder(PATHS.ended)) {
    const [endedAt, id, kilobytes] = file.split('-');
    if (id && kilobytes) entries.push({ id, endedAt: Number(endedAt), kilobytes: Number(kilobytes), file });
  }
  return entries.sort((a, b) => b.endedAt - a.endedAt);
}

/** Moves an ended run into the history, and removes what it kept only while it lived. */
export function closeRun(id: string, endedAt: number): void {
  for (const file of ['events', 'secrets'] as const) rmSync(runFile(id, file), { force: true });
  const sizes = listFolder(runFolder(id)).map((name) => statOf(join(runFolder(id), name))?.size ?? 0);
  const kilobytes = Math.ceil(sizes.reduce((sum, size) => sum + size, 0) / 1024);
  makeFolder(PATHS.ended);
  writeFileSync(join(PATHS.ended, `${Math.round(endedAt)}-${id}-${kilobytes}`), '', { mode: 0o600 });
  addToIndex([attempt(() => summarise(id)) ?? []].flat());
  unlistLive(id);
}

/** A run or a loop as its files have it. Throws if its record is corrupt, and is null if there is none. */
export function readRun(id: string): Run | null {
  return readWhole(id)?.run ?? null;
}

function readWhole(id: string): { run: Run; account: Account | null } | null {
  if (isLoopId(id)) {
    const loop = readLoop(id);
    return loop && { run: viewLoop(loop), account: null };
  }
  const record = readRecord(id);
  if (!record) return null;
  let account: Account;
  try {
    account = readAccount(id) ?? newAccount();
  } catch (error) {
    account = { ...newAccount(), notes: [{ is: 'worded', text: messageOf(error) }] };
  }
  const now = moment();
  const processes = aliveMembers(record, account).map((member) => viewProcess(member, now));
  return { run: viewRun(record, account, { processes, log: logOf(record) }, now), account };
}

function summarise(id: string): Summary | null {
  const { run, account } = readWhole(id) ?? {};
  if (!run?.end) return null;
  const { name, harness, cwd, tokens, end } = run;
  const sessions: Summary['sessions'] = (account?.sessions ?? []).flatMap((session) =>
    session.id && session.until !== null ? [[session.harness, session.id, session.until]] : [],
  );
  const [startedAt, endedAt] = [Date.parse(run.startedAt), Date.parse(end.at)];
  return { format: 1, id, name, harness, cwd, reason: end.reason, startedAt, endedAt, tokens, sessions };
}

export function logOf({ id, detached }: RunRecord): string | null {
  return detached ? runFile(id, 'log') : null;
}

function aliveMembers(record: RunRecord, account: Account) {
  const known = new Map([...account.members, ...record.members].map((member) => [member.pid, member]));
  if (known.size === 0 || locate(record.place) !== 'here') return [];
  return [...known.values()].flatMap((member) => {
    const info = findProcess(member);
    return info ? { ...info, shared: member.shared } : [];
  });
}

/** The ids of the runs that have ended since a time, newest first, those that still have leftovers included. */
export function endedIds(since = -Infinity): string[] {
  const open = liveIds().flatMap((id) => {
    const { end, origin } = attempt(() => readRecord(id)) ?? {};
    return end && origin !== 'cleanup' ? { id, endedAt: end.at } : [];
  });
  const entries = [...open, ...listClosed()].filter(({ endedAt }) => endedAt >= since);
  return [...new Set(entries.sort((a, b) => b.endedAt - a.endedAt).map(({ id }) => id))];
}

/** Those runs' summaries, but for any that cannot be read. The monitor may `mend` the index with what it lacked. */
export function readSummaries(ids: string[], mend: boolean): Summary[] {
  const index = readIndex();
  const live = new Set(liveIds());
  const lacking = ids.filter((id) => !index.has(id)).flatMap((id) => attempt(() => summarise(id)) ?? []);
  if (mend) addToIndex(lacking.filter(({ id }) => !live.has(id)));
  for (const summary of lacking) index.set(summary.id, summary);
  return ids.flatMap((id) => index.get(id) ?? []);
}

/** The ids of the ended runs that have this text in their id, name, harness, folder or ending. For the monitor. */
export function filterHistory(filter: string): string[] {
  const wanted = filter.toLowerCase();
  if (wanted === '') return endedIds();
  const fits = ({ id, name, harness, cwd, reason }: Summary) =>
    [id, name, harness, cwd, reason].join('\n').toLowerCase().includes(wanted);
  return readSummaries(endedIds(), true)
    .filter(fits)
    .map(({ id }) => id);
}

/** The first `limit` of these runs that can be read, and what is wrong with those before them that cannot. */
export function readRuns(ids: string[], limit: number): { runs: Run[]; problems: string[] } {
  const runs: Run[] = [];
  const problems: string[] = [];
  for (const id of ids) {
    if (runs.length >= limit) break;
    try {
      const run = readRun(id);
      if (run?.end) runs.push(run);
    } catch (error) {
      problems.push(messageOf(error));
    }
  }
  return { runs, problems };
}

export function deleteRun(id: string): void {
  removeFiles(id);
  for (const entry of listClosed()) if (entry.id === id) rmSync(join(PATHS.ended, entry.file), { force: true });
  removeFromIndex(new Set([id]));
}

/** Claims stay until now, so that a replaced controller that wakes late still learns that it was. */
function removeFiles(id: string): void {
  for (const folder of [folderOf(runClaims(id)), runFolder(id)]) rmSync(folder, { force: true, recursive: true });
}

/** Deletes the oldest runs past either cap. The newest always stays. */
export function pruneHistory({ historyMaxRuns, historyMaxMegabytes }: Settings): void {
  let kilobytes = 0;
  const past = listClosed().filter((entry, index) => {
    kilobytes += entry.kilobytes;
    return index > 0 && (index >= (historyMaxRuns || Infinity) || kilobytes > (historyMaxMegabytes || Infinity) * 1024);
  });
  for (const { id, file } of past) {
    removeFiles(id);
    rmSync(join(PATHS.ended, file), { force: true });
  }
  removeFromIndex(new Set(past.map(({ id }) => id)));
}
