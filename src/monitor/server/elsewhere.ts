// Live records of other hosts and containers that share the state folder. They are left alone until their place has gone.
import { once } from 'node:events';
import { connect } from 'node:net';
import { join } from 'node:path';
import { DAY } from '../../core/model/duration';
import { advanceEnding } from '../../core/model/ending';
import { codeOf } from '../../core/model/errors';
import type { Place, RunRecord } from '../../core/model/record';
import { closeRun } from '../../store/history';
import { PATHS, runFile } from '../../store/paths';
import { readRecord, saveRecord } from '../../store/records';
import { attempt, statOf } from '../../system/files';
import { here, placeName } from '../../system/place';

/** A controller has its monitor up again within a second. */
const REFUSES_FOR = 5000;
const LOOK_EVERY = 3000;

export class Elsewhere {
  /** For each such run, when to look again, and since when its monitor's socket has refused. Both on the elapsed clock. */
  private readonly runs = new Map<string, { lookAt: number; refusedSince: number | null }>();

  constructor(private readonly onClosed: () => void) {}

  /** A place seems to have gone, and the monitor should stay to be sure. */
  get undecided(): boolean {
    return [...this.runs.values()].some(({ refusedSince }) => refusedSince !== null);
  }

  isDue(id: string, now: number): boolean {
    return now >= (this.runs.get(id)?.lookAt ?? -Infinity);
  }

  keepOnly(ids: string[]): void {
    for (const id of this.runs.keys()) if (!ids.includes(id)) this.runs.delete(id);
  }

  async look(record: RunRecord, now: number): Promise<void> {
    const { id, place } = record;
    const before = this.runs.get(id)?.refusedSince ?? null;
    this.runs.set(id, { lookAt: Infinity, refusedSince: before });
    const answer = await knock(place);
    const refusedSince = answer === 'refused' ? (before ?? now) : null;
    // A monitor adds to a live run's timeline twice a minute.
    const touchedAt = Math.max(
      ...(['record', 'timeline'] as const).map((file) => statOf(runFile(id, file))?.mtimeMs ?? 0),
    );
    const gone = answer === 'unknown' ? Date.now() - touchedAt > DAY : now - (refusedSince ?? now) >= REFUSES_FOR;
    const settled = gone || refusedSince === null;
    this.runs.set(id, { lookAt: settled ? now + LOOK_EVERY : now, refusedSince: settled ? null : refusedSince });
    if (gone && attempt(() => closeAsLost(id, Math.floor(touchedAt)))) this.onClosed();
  }
}

/** A socket tells of its listener only under the same kernel, which containers share. */
async function knock(place: Place): Promise<'answered' | 'refused' | 'unknown'> {
  if (place.boot !== here().boot) return 'unknown';
  const socket = connect(join(PATHS.monitor, placeName(place), 'socket'));
  const outcome = await once(socket, 'connect').then(
    () => 'answered' as const,
    (error: unknown) => (codeOf(error) === 'ECONNREFUSED' ? 'refused' : 'unknown'),
  );
  socket.destroy();
  return outcome;
}

/** Its `--finally` command was meant for that place, and is not run here. */
function closeAsLost(id: string, at: number): boolean {
  const record = readRecord(id);
  if (!record) return false;
  const lost = advanceEnding(record, { type: 'gone', reason: 'lost', exitCode: null, signal: null }, at);
  const end = lost.end ?? { at, exitCode: null, signal: null, forced: false, survivors: 0 };
  saveRecord({ ...record, ...lost, end, stopping: null, phase: 'ended', revision: record.revision + 1 });
  closeRun(id, end.at);
  return true;
}
