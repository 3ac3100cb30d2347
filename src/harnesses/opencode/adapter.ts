// opencode: every session is in one SQLite file, and is matched to a process by folder and time.
import { basename, isAbsolute, join } from 'node:path';
import * as z from 'zod/mini';
import { statOf } from '../../system/files';
import { reader } from '../../system/processes';
import type { Adapter, Feed, HarnessProcess, Locator } from '../adapter';
import { readWithRuntime, StandingQuery } from './database';
import { isOpencodeRow, OpencodeRows } from './rows';

export const adapter: Adapter = {
  format: {
    name: 'opencode',
    recognises: isOpencodeRow,
    createReader: () => new OpencodeRows(),
    createFeed: (path, session, since, sink) => new SessionFeed(path, session, since, sink),
  },
  createLocator,
};

/** The main sessions taken so far, and those in the folder that were touched while the process was alone there. */
const MAIN = `SELECT id FROM session WHERE parent_id IS NULL
  AND (id IN (SELECT value FROM json_each(?)) OR (directory = ? AND time_updated >= ? AND time_created <= ?))
  ORDER BY time_updated DESC`;
const FAMILY = `WITH RECURSIVE family(id) AS (SELECT ? UNION SELECT s.id FROM session s JOIN family f ON s.parent_id = f.id)`;
const CHANGED = 'session_id IN family AND time_updated >= ?';
/** A row's time is taken a moment before it is committed. */
const COMMIT_LAG = 2000;

const idSchema = z.object({ id: z.string() });

function createLocator(writer: HarnessProcess): Locator {
  const name = writer.env.OPENCODE_DB || 'opencode.db';
  const data = writer.env.XDG_DATA_HOME || join(writer.home, '.local', 'share');
  const path = isAbsolute(name) ? name : join(data, 'opencode', name);
  let ids: string[] = [];
  let goneAt = Number.MAX_SAFE_INTEGER;
  const query = new StandingQuery(path, () => {
    const touchedSince = Math.min(Math.max(writer.startedAt, writer.rivalSeenAt), Number.MAX_SAFE_INTEGER);
    // opencode is compiled with Bun, which has SQLite built in and is lighter than Node.
    const executables = writer.chain.map(({ pid }) => reader.executable(pid) ?? '');
    const runtime = executables.find((each) => /^\.?opencode(\.exe)?$/.test(basename(each)));
    if (runtime) readWithRuntime(path, runtime);
    return [[MAIN, JSON.stringify(ids), writer.cwd ?? '', touchedSince, goneAt]];
  });

  return (now, last) => {
    if (last) goneAt = Math.min(goneAt, now);
    const answer = statOf(path) && query.poll();
    if (answer) ids = answer.rows.flatMap((row) => idSchema.safeParse(row).data?.id ?? []);
    // That answer may be from before its last write.
    if (answer && last && answer.askedAt < goneAt) query.poll();
    return {
      sessions: ids.map((id) => ({ id, transcripts: [{ path }] })),
      pending: query.pending,
      failure: query.failure === null ? undefined : { path, why: query.failure },
    };
  };
}

/** One session's rows and its subagents'. */
class SessionFeed implements Feed {
  modifiedAt: number | null = null;
  private readonly query: StandingQuery;

  constructor(
    path: string,
    session: string,
    private changedSince: number,
    private readonly sink: (row: unknown) => void,
  ) {
    const changed = (table: string) =>
      `${FAMILY} SELECT '${table}' _table, id, session_id, data FROM ${table} WHERE ${CHANGED}`;
    this.query = new StandingQuery(path, () => [
      [`${FAMILY} SELECT 'session' _table, id, parent_id FROM session WHERE id IN family`, session],
      [changed('message'), session, this.changedSince],
      [changed('part'), session, this.changedSince],
    ]);
  }

  get behind(): boolean {
    return this.query.pending;
  }

  poll(): boolean {
    const answer = this.query.poll();
    if (this.query.failure !== null) throw new Error(this.query.failure);
    if (!answer) return false;
    this.modifiedAt = answer.askedAt;
    this.changedSince = answer.askedAt - COMMIT_LAG;
    for (const row of answer.rows) this.sink(row);
    return true;
  }
}
