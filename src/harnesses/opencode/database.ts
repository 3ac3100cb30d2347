// opencode's one SQLite file, which all of its sessions and processes share.
import { basename, isAbsolute, join } from 'node:path';
import * as z from 'zod/mini';
import { messageOf } from '../../core/model/errors';
import { stampOf } from '../../system/files';
import { reader } from '../../system/processes';
import { type Query, SqliteReader } from '../../system/sqlite';
import type { HarnessProcess } from '../adapter';

/** opencode 1 keeps its sessions in the first, and opencode 2 in the second. One file can have both. */
export type SessionTable = 'session' | 'session_v2';

const TABLES = `SELECT name FROM sqlite_master WHERE type = 'table' AND name IN ('session', 'session_v2')`;
const tablesSchema = z.array(z.object({ name: z.enum(['session', 'session_v2']) }));

const RETRY_AFTER = 2000;
const readers = new Map<string, SqliteReader>();

export function dataFolderOf({ env, home }: HarnessProcess): string {
  return join(env.XDG_DATA_HOME || join(home, '.local', 'share'), 'opencode');
}

export function databaseOf(writer: HarnessProcess): string {
  const name = writer.env.OPENCODE_DB || 'opencode.db';
  return isAbsolute(name) ? name : join(dataFolderOf(writer), name);
}

/** opencode is compiled with Bun, which has SQLite built in and is lighter than Node. */
export function runtimeOf({ chain }: HarnessProcess): string | undefined {
  const executables = chain.map(({ pid }) => reader.executable(pid) ?? '');
  return executables.find((each) => /^\.?opencode(\.exe)?$/.test(basename(each)));
}

/** Has the file read by its writer's own program. Until then, our own Node is tried. */
function readWithRuntimeOf(writer: HarnessProcess): void {
  const runtime = runtimeOf(writer);
  if (runtime) readerOf(databaseOf(writer)).runtime = runtime;
}

/** Begins a query with `family`: the session that is its first parameter, and all of its subagents. */
export function withFamily(table: SessionTable): string {
  return `WITH RECURSIVE family(id) AS (SELECT ? UNION SELECT s.id FROM ${table} s JOIN family f ON s.parent_id = f.id)`;
}

function readerOf(path: string): SqliteReader {
  const reader = readers.get(path) ?? new SqliteReader(process.execPath);
  readers.set(path, reader);
  return reader;
}

/** A question that is put again whenever the database has changed. */
export class StandingQuery {
  /** Why the last try failed. */
  failure: string | null = null;
  private stamp = '';
  private askedAt = 0;
  private asking = false;
  private answer: { rows: unknown[]; askedAt: number } | null = null;

  constructor(
    private readonly path: string,
    private readonly queries: (table: SessionTable) => Query[],
    private readonly writer?: HarnessProcess,
  ) {}

  get pending(): boolean {
    return this.asking || this.answer !== null;
  }

  /** Gives each answer once. */
  poll(): { rows: unknown[]; askedAt: number } | null {
    const { answer } = this;
    this.answer = null;
    if (answer || this.asking) return answer;
    const stamp = stampOf(this.path) + stampOf(`${this.path}-wal`);
    const retry = this.failure !== null && Math.abs(Date.now() - this.askedAt) >= RETRY_AFTER;
    if (retry || stamp !== this.stamp) void this.ask(stamp);
    return null;
  }

  private async ask(stamp: string): Promise<void> {
    this.asking = true;
    this.stamp = stamp;
    this.askedAt = Date.now();
    try {
      if (this.writer) readWithRuntimeOf(this.writer);
      const query = (queries: Query[]) => readerOf(this.path).query(this.path, queries);
      const tables = tablesSchema.parse(await query([[TABLES]]));
      if (tables.length === 0) throw new Error('it has no table of sessions');
      this.answer = { rows: await query(tables.flatMap(({ name }) => this.queries(name))), askedAt: this.askedAt };
      this.failure = null;
    } catch (error) {
      this.failure = messageOf(error);
    }
    this.asking = false;
  }
}
