// What a harness's `adapter.ts` provides: where a process's sessions are written, and what their rows mean.
import type { Emit, Event } from '../core/model/events';
import type { Environment, ProcessInfo } from '../system/process-reader';

export interface Adapter {
  format: Format;
  createLocator(process: HarnessProcess): Locator;
}

export interface Format {
  name: string;
  /** Whether a row shows its file to be of this format and no other. */
  recognises(row: unknown): boolean;
  createReader(path: string): RowReader;
  /** For a transcript that is not a file of JSON lines. It may leave out rows from before `since`. */
  createFeed?(path: string, session: string, since: number, sink: (row: unknown) => void): Feed;
}

/** `ignored` is a row that we know to say nothing, and `unknown` one of a type that we have not met. */
export type Reading = 'read' | 'ignored' | 'unknown' | { bad: string };

export interface RowReader {
  /** `now` is the time to give a row that has none. */
  read(row: unknown, emit: Emit, now: number): Reading;
  /** Called when no more rows are at hand. */
  flush?(emit: Emit): void;
}

/** Where rows come from. */
export interface Feed {
  /** There are rows that have not been handed over yet. */
  readonly behind: boolean;
  readonly modifiedAt: number | null;
  /** Hands over what is new, and says whether anything was. Throws if it cannot be read. */
  poll(): boolean;
}

/** One running harness, however many wrappers it has. */
export interface HarnessProcess {
  /** The outermost wrapper first. */
  chain: ProcessInfo[];
  startedAt: number;
  cwd: string | null;
  env: Environment;
  home: string;
  /** When another of the same harness was last seen in the same folder. Infinity while one is. */
  rivalSeenAt: number;
}

export interface LocatedSession {
  /** The harness's own. */
  id: string;
  /** Its own first, and then those of its subagents, each with the subagent's id. */
  transcripts: { path: string; subagent?: string }[];
}

export interface Located {
  /** The sessions that the process works in now, the latest first. One that is no longer listed has been left. */
  sessions: LocatedSession[];
  /** What the harness says of itself apart from its transcripts. It is the same object until that changes. */
  status?: Event;
  /** It takes one prompt and exits, although its arguments do not show that. */
  headless?: boolean;
  /** An answer is on its way, and the locator should be asked again at once. */
  pending?: boolean;
  /** Why its sessions cannot be looked for. */
  failure?: { path: string; why: string };
}

/** Called at each sample, and with `last` once the process has gone. It may remember what it has found. */
export type Locator = (now: number, last: boolean) => Located;
