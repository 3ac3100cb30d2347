// opencode's one SQLite file, which all of its sessions and processes share.
import { messageOf } from '../../core/model/errors';
import { stampOf } from '../../system/files';
import { type Query, SqliteReader } from '../../system/sqlite';

const RETRY_AFTER = 2000;
const readers = new Map<string, SqliteReader>();

/** Names the program that can read the file. Until then, our own Node is tried. */
export function readWithRuntime(path: string, runtime: string): void {
  readerOf(path).runtime = runtime;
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
    private readonly queries: () => Query[],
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
      this.answer = { rows: await readerOf(this.path).query(this.path, this.queries()), askedAt: this.askedAt };
      this.failure = null;
    } catch (error) {
      this.failure = messageOf(error);
    }
    this.asking = false;
  }
}
