// What a harness's `host.ts` provides: the sessions that a shared server works on, and how to end one and no other.
import type { Event } from '../core/model/events';
import type { SessionRef } from '../core/model/hosted';
import type { Identity } from '../core/model/identity';
import type { HarnessProcess, Located, LocatedSession } from './adapter';

export interface Host {
  /** Processes with one key list the same sessions, and need one watcher. Without this, each server needs its own. */
  keyOf?(serverOrPart: HarnessProcess): string;
  createWatcher(server: HarnessProcess): Watcher;
  /** Whether a `maybeClient` does its work itself. It can take a second after its start to become true. */
  worksAlone?(process: HarnessProcess): boolean;
  /** Connects to ask which of these processes hold the session. An empty answer does not prove that none does. */
  findClients?(ref: SessionRef, pids: number[]): Promise<number[]>;
  /**
   * Ends the session's turn, its subagents' and whatever would begin another, and sees that they are over.
   * It may be repeated. It never starts or signals a server. It throws, in words for the user, if work may go on.
   */
  endSession(ref: SessionRef): Promise<void>;
}

/** Called at each sample. It reads files and never connects. */
export type Watcher = (now: number) => Hosted;

export interface Hosted extends Pick<Located, 'pending' | 'failure'> {
  sessions: HostedSession[];
}

export interface HostedSession extends LocatedSession {
  cwd: string;
  /** When this server created or resumed it. */
  beganAt: number;
  /** A turn is open, its own or a subagent's, or a schedule or the end of a background command will open one. */
  working: boolean;
  /** As in `Located`. */
  status?: Event;
  /** The process that works for this session alone. Its pid changes if the server revives it. */
  worker?: Identity;
  /** Each `NAME=VALUE` that its tools and its subagents' carry, and no other session's. */
  marks: string[];
  /** What a client's arguments may call it, besides its id. */
  alias?: string;
  /** The value that its launcher had in `tagVariable`, or the id of the session whose tool launched it. */
  launchedBy?: string[];
  /** The session that was moved here under this new id. This one's transcript begins with that one's rows. */
  continues?: string;
  /** The files do not prove that this server, and no other process of the harness, works on it. */
  unsure?: boolean;
  /** Why `endSession` is bound to fail. */
  cannotEnd?: string;
  ref: SessionRef;
}
