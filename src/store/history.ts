// Ended runs. The index is the names in one folder, `ENDED_MS-ID-KILOBYTES`, so a page of history reads only its own runs.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../core/errors';
import type { RunRecord } from '../core/record';
import { newSeen, type Seen } from '../core/seen';
import type { Run } from '../core/run';
import type { Settings } from '../core/settings';
import { viewRun } from '../core/view';
import { moment } from '../system/clock';
import { attempt, listFolder, statOf } from '../system/files';
import { viewProcess } from '../system/members';
import { locate } from '../system/place';
import { findProcess } from '../system/processes';
import { makeFolder, PATHS, runFile, runFolder } from './paths';
import { liveIds, readRecord, unlistLive } from './records';
import { readSeen } from './seen';

interface HistoryEntry {
  id: string;
  endedAt: number;
  kilobytes: number;
  /** Its name in the index. */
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
  const bytes = listFolder(runFolder(id)).reduce(
    (sum, name) => sum + (statOf(join(runFolder(id), name))?.size ?? 0),
    0,
  );
  makeFolder(PATHS.ended);
  writeFileSync(join(PATHS.ended, `${Math.round(endedAt)}-${id}-${Math.ceil(bytes / 1024)}`), '', { mode: 0o600 });
  unlistLive(id);
}

/** A run as its files have it. Throws if its record is corrupt, and is null if there is none. */
export function readRun(id: string): Run | null {
  const record = readRecord(id);
  if (!record) return null;
  let seen: Seen;
  try {
    seen = readSeen(id) ?? newSeen();
  } catch (error) {
    seen = { ...newSeen(), notes: [messageOf(error)] };
  }
  const now = moment();
  const processes = aliveMembers(record, seen).map((member) => viewProcess(member, now));
  return viewRun(record, seen, { processes, log: logOf(record) }, now);
}

export function logOf({ id, detached }: RunRecord): string | null {
  return detached ? runFile(id, 'log') : null;
}

function aliveMembers(record: RunRecord, seen: Seen) {
  const known = new Map([...seen.members, ...record.members].map((member) => [member.pid, member]));
  if (known.size === 0 || locate(record.place) !== 'here') return [];
  return [...known.values()].flatMap((member) => {
    const info = findProcess(member);
    return info ? { ...info, shared: member.shared } : [];
  });
}

/** The ids of all ended runs, newest first, those that still have leftovers included. */
export function endedIds(): string[] {
  const open = liveIds().flatMap((id) => {
    const endedAt = attempt(() => readRecord(id))?.end?.at;
    return endedAt === undefined ? [] : { id, endedAt };
  });
  return [...new Set([...open, ...listClosed()].sort((a, b) => b.endedAt - a.endedAt).map(({ id }) => id))];
}

export interface HistoryPage {
  runs: Run[];
  problems: string[];
}

export function readHistory({ limit, offset, filter }: { limit: number; offset: number; filter: string }): HistoryPage {
  const page: HistoryPage = { runs: [], problems: [] };
  const wanted = filter.toLowerCase();
  let skipped = 0;
  for (const id of endedIds()) {
    if (page.runs.length >= limit) break;
    if (wanted === '' && skipped++ < offset) continue;
    try {
      const run = readRun(id);
      if (!run?.end) continue;
      const words = [run.id, run.name, run.harness, run.cwd, run.end.reason].join('\n').toLowerCase();
      if (wanted === '' || (words.includes(wanted) && skipped++ >= offset)) page.runs.push(run);
    } catch (error) {
      page.problems.push(messageOf(error));
    }
  }
  return page;
}

/** A loop's id follows from its trace, so its empty folder stays to say that it has been in the history once. */
export function deleteRun(id: string, isLoop: boolean): void {
  rmSync(runFolder(id), { force: true, recursive: true });
  if (isLoop) makeFolder(runFolder(id));
  for (const entry of listClosed()) if (entry.id === id) rmSync(join(PATHS.ended, entry.file), { force: true });
}

/** Deletes the oldest runs past either cap. The newest always stays. */
export function pruneHistory({ historyMaxRuns, historyMaxMegabytes }: Settings): void {
  let kilobytes = 0;
  listClosed().forEach((entry, index) => {
    kilobytes += entry.kilobytes;
    const fits = index < (historyMaxRuns || Infinity) && kilobytes <= (historyMaxMegabytes || Infinity) * 1024;
    if (fits || index === 0) return;
    rmSync(runFolder(entry.id), { force: true, recursive: true });
    rmSync(join(PATHS.ended, entry.file), { force: true });
  });
}
