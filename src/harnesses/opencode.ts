// opencode: every session is in one SQLite file, and is matched to a process by folder and time.
import { basename, isAbsolute, join } from 'node:path';
import * as z from 'zod/mini';
import { stampOf, statOf } from '../system/files';
import { reader } from '../system/processes';
import { type Query, SqliteReader } from '../system/sqlite';
import type { Feed, Harness, HarnessProcess, RecordRef } from './harness';
import { isOpencodeRow, OpencodeRows } from './opencode-rows';

export const opencode: Harness = {
  name: 'opencode',
  isHeadless: (args) => args.includes('run'),
  asksUnseen: true,
  matchedByFolder: true,
  records: {
    format: {
      name: 'opencode',
      recognises: isOpencodeRow,
      createReader: () => new OpencodeRows(),
      createFeed: (record, since, sink) => new DatabaseFeed(record, since, sink),
    },
    createLocator: (writer) => () => {
      const name = writer.env.OPENCODE_DB || 'opencode.db';
      const data = writer.env.XDG_DATA_HOME || join(writer.home, '.local', 'share');
      const path = isAbsolute(name) ? name : join(data, 'opencode', name);
      return { records: statOf(path) ? [{ path, session: '', writer }] : [] };
    },
    resume: (sessions) => ['opencode', '-s', sessions.split(',').at(-1) ?? ''],
  },
  tags: (pids) => pids.map((pid) => `OPENCODE_PID=${pid}`),
};

/** The main sessions taken so far, and those in the folder that have been touched since a time. */
const MAIN = `SELECT id FROM session WHERE parent_id IS NULL
  AND (instr(',' || ? || ',', ',' || id || ',') > 0 OR (directory = ? AND time_updated >= ?))`;
const FAMILY = `WITH RECURSIVE family(id) AS (${MAIN} UNION SELECT s.id FROM session s JOIN family f ON s.parent_id = f.id)`;
const CHANGED = 'session_id IN family AND time_updated >= ?';
/** A row's time is taken a moment before it is committed. */
const COMMIT_LAG = 2000;
const RETRY_AFTER = 2000;

const mainSessionSchema = z.object({ _table: z.literal('session'), id: z.string(), parent_id: z.null() });

/** opencode is compiled with Bun, which has SQLite built in and is lighter than Node. */
function findRuntime(writer: HarnessProcess | undefined): string {
  const executables = (writer?.chain ?? []).map(({ pid }) => reader.executable(pid) ?? '');
  return executables.find((path) => /^\.?opencode(\.exe)?$/.test(basename(path))) ?? process.execPath;
}

class DatabaseFeed implements Feed {
  modifiedAt: number | null = null;
  private database: SqliteReader | undefined;
  private stamp = '';
  private asking = false;
  private answer: unknown[] | null = null;
  private failure: { error: unknown; at: number } | null = null;

  constructor(
    private readonly record: RecordRef,
    private changedSince: number,
    private readonly sink: (row: unknown) => void,
  ) {}

  get behind(): boolean {
    return this.asking || this.answer !== null;
  }

  poll(): boolean {
    const { answer, record } = this;
    if (answer) {
      this.answer = null;
      const sessions = answer.flatMap((row) => mainSessionSchema.safeParse(row).data?.id ?? []);
      record.session = sessions.join();
      for (const row of answer) this.sink(row);
      return true;
    }
    const stamp = stampOf(record.path) + stampOf(`${record.path}-wal`);
    const retry = this.failure !== null && Date.now() - this.failure.at >= RETRY_AFTER;
    if (!this.asking && (retry || stamp !== this.stamp)) void this.ask(stamp);
    if (this.failure) throw this.failure.error;
    return false;
  }

  close(): void {
    this.database?.close();
  }

  private async ask(stamp: string): Promise<void> {
    const { path, session, writer } = this.record;
    const askedAt = Date.now();
    const touchedSince = Math.max(writer?.startedAt ?? Infinity, writer?.rivalSeenAt ?? Infinity);
    const family = [session, writer?.cwd ?? '', Math.min(touchedSince, Number.MAX_SAFE_INTEGER)];
    const queries: Query[] = [
      [
        `${FAMILY} SELECT 'session' _table, id, parent_id, time_created FROM session WHERE id IN family ORDER BY time_updated`,
        ...family,
      ],
      [
        `${FAMILY} SELECT 'message' _table, id, session_id, data FROM message WHERE ${CHANGED}`,
        ...family,
        this.changedSince,
      ],
      [`${FAMILY} SELECT 'part' _table, id, session_id, data FROM part WHERE ${CHANGED}`, ...family, this.changedSince],
    ];
    this.asking = true;
    this.stamp = stamp;
    try {
      this.database ??= new SqliteReader(findRuntime(writer));
      this.answer = await this.database.query(path, queries);
      this.failure = null;
      this.modifiedAt = askedAt;
      // Until a session is taken, its earlier rows are still to come.
      if (session) this.changedSince = Math.max(this.changedSince, askedAt - COMMIT_LAG);
    } catch (error) {
      this.failure = { error, at: Date.now() };
    }
    this.asking = false;
  }
}
