// opencode: every session is in one SQLite file, and is matched to a process by folder and time.
import * as z from 'zod/mini';
import { statOf } from '../../system/files';
import type { Query } from '../../system/sqlite';
import type { Adapter, Feed, HarnessProcess, Locator } from '../adapter';
import { databaseOf, type SessionTable, StandingQuery, withFamily } from './database';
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
const mainSessions = (table: SessionTable) => `SELECT id FROM ${table} WHERE parent_id IS NULL
  AND (id IN (SELECT value FROM json_each(?)) OR (directory = ? AND time_updated >= ? AND time_created <= ?))
  ORDER BY time_updated DESC`;
const CHANGED = 'session_id IN family AND time_updated >= ?';
/** A row's time is taken a moment before it is committed. */
const COMMIT_LAG = 2000;

const idSchema = z.object({ id: z.string() });

function createLocator(writer: HarnessProcess): Locator {
  const path = databaseOf(writer);
  let ids: string[] = [];
  let goneAt = Number.MAX_SAFE_INTEGER;
  const queries = (table: SessionTable): Query[] => {
    const touchedSince = Math.min(Math.max(writer.startedAt, writer.rivalSeenAt), Number.MAX_SAFE_INTEGER);
    return [[mainSessions(table), JSON.stringify(ids), writer.cwd ?? '', touchedSince, goneAt]];
  };
  const query = new StandingQuery(path, queries, writer);

  return (now, last) => {
    if (last) goneAt = Math.min(goneAt, now);
    const answer = statOf(path) && query.poll();
    if (answer) ids = [...new Set(answer.rows.flatMap((row) => idSchema.safeParse(row).data?.id ?? []))];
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
    this.query = new StandingQuery(path, (sessions) => {
      const family = withFamily(sessions);
      const changed = (table: string, columns = 'id', order = ''): Query => [
        `${family} SELECT '${table}' _table, ${columns}, session_id, data FROM ${table} WHERE ${CHANGED} ${order}`,
        session,
        this.changedSince,
      ];
      return [
        [`${family} SELECT 'session' _table, id, parent_id FROM ${sessions} WHERE id IN family`, session],
        ...(sessions === 'session'
          ? [changed('message'), changed('part')]
          : [changed('session_message', 'id, type', 'ORDER BY seq')]),
      ];
    });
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
