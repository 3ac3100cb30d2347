import type { Identity } from '../core/model/identity';

export interface ProcessInfo extends Identity {
  ppid: number;
  name: string;
  /** When it started, on the elapsed clock. */
  born: number;
  /** State T: stopped by a signal. */
  stopped: boolean;
  group: number;
  /** Whether it leads a process session. `sid` is the leader's pid, where the OS tells it. */
  leader: boolean;
  sid: number | null;
  terminal: 'none' | 'foreground' | 'background';
  /** Its own and its reaped children's. */
  cpuMs: number;
  rssBytes: number;
}

export type Environment = Partial<Record<string, string>>;

/** One OS's process table. A zombie counts as gone. What cannot be read is null or empty. */
export interface ProcessReader {
  /** How often a look at a process is affordable, in ms. */
  readonly interval: number;
  /**
   * Every process. Throws if the listing fails, since an empty one would read as "all stopped".
   * A reader that pays for each process takes the answer of `reuse` in place of reading it again.
   */
  list(reuse?: (pid: number) => ProcessInfo | undefined): ProcessInfo[];
  /** The last pid given out, where the OS tells it. */
  lastStarted(): number | null;
  /** One process as it is now. Throws if that cannot be known. */
  get(pid: number): ProcessInfo | null;
  argv(pid: number): string[];
  environment(pid: number): Environment;
  /** Whether it is this user's. */
  isOwn(pid: number): boolean;
  cwd(pid: number): string | null;
  executable(pid: number): string | null;
  /** The path of its standard input or output. */
  stream(pid: number, fd: 0 | 1): string | null;
  /** The paths of its open files, and `socket:[INODE]` for its sockets. */
  openFiles(pid: number): string[];
  /** Its soft RLIMIT_LOCKS, if that is a number. */
  marker(pid: number): number | null;
  /** Bytes read and written so far, and in how many reads. */
  io(pid: number): { read: number; written: number; reads?: number } | null;
}
