// What one server has said in the log that all opencode processes share. Their database does not say who works on what.
import { closeSync, openSync, readSync } from 'node:fs';
import { attempt, statOf } from '../../system/files';

/** What the lines of one process, which has an id of its own there, have named. */
export interface LoggedProcess {
  firstAt: number;
  version: 1 | 2;
  /** Only opencode 1 names its sessions. */
  sessions: Set<string>;
  /** opencode 2 names each folder that it begins to work in. */
  folders: Set<string>;
}

const BYTES_A_POLL = 2 ** 20;
/** A process has written its first line by then. */
const START_UP = 15_000;
/** Two processes that start together can write their first lines in either order. */
const TOGETHER = 2000;

export class ServerLog {
  /** There is more to read. */
  behind = false;
  private offset = 0;
  private readonly others = new Set<string>();
  private readonly candidates = new Map<string, LoggedProcess>();

  constructor(
    private readonly path: string,
    private readonly startedAt: number,
  ) {}

  /** The processes that may be this server, since lines have no pid. None if logging is turned down. */
  poll(): LoggedProcess[] {
    const size = statOf(this.path)?.size ?? 0;
    if (size < this.offset) this.offset = 0;
    const chunk = size > this.offset ? attempt(() => this.readChunk(size)) : null;
    this.behind = chunk?.length === BYTES_A_POLL;
    if (chunk) {
      const whole = chunk.lastIndexOf('\n') + 1 || (this.behind ? chunk.length : 0);
      this.offset += whole;
      for (const line of chunk.toString('utf8', 0, whole).split('\n')) this.readLine(line);
    }
    return [...this.candidates.values()];
  }

  private readChunk(size: number): Buffer {
    const file = openSync(this.path, 'r');
    try {
      const buffer = Buffer.allocUnsafe(Math.min(size - this.offset, BYTES_A_POLL));
      return buffer.subarray(0, readSync(file, buffer, 0, buffer.length, this.offset));
    } finally {
      closeSync(file);
    }
  }

  private readLine(line: string): void {
    const [, time = '', id, message = ''] = /^timestamp=(\S+) level=\w+ run=(\w+) message=(.*)/.exec(line) ?? [];
    if (!id || this.others.has(id)) return;
    const logged = this.candidates.get(id) ?? this.meet(id, Date.parse(time), message);
    const session = /^loop session\.id=(\w+)/.exec(message)?.[1];
    if (session) logged?.sessions.add(session);
    const folder = /^"location services booted" directory=("(?:[^"\\]|\\.)*"|\S+)/.exec(message)?.[1];
    if (folder) logged?.folders.add(attempt(() => String(JSON.parse(folder))) ?? folder);
  }

  private meet(id: string, firstAt: number, message: string): LoggedProcess | undefined {
    const [earliest] = this.candidates.values();
    const latest = earliest ? earliest.firstAt + TOGETHER : this.startedAt + START_UP;
    const version = message.startsWith('"cli starting"') ? 2 : 1;
    if (firstAt >= this.startedAt && firstAt <= latest && (version === 1 || message.includes('\\"serve\\"'))) {
      this.candidates.set(id, { firstAt, version, sessions: new Set(), folders: new Set() });
    } else this.others.add(id);
    return this.candidates.get(id);
  }
}
