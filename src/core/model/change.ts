import type { RaisedAlert } from './facts';
import type { Failure } from './failure';

/** What a run waits on, and since when. */
export type Waiting = { since: number } & (
  | { on: 'you'; reason: string }
  // A call has no process, in a harness that asks for approval without writing that down.
  | { on: 'approval'; tool: string }
  | { on: 'ctrl-z' | 'prompt' }
  // An interactive harness has no session and no tool, as before its first prompt.
  | { on: 'first-prompt' }
  | { on: 'background'; name: string | null }
  | { on: 'tool' | 'subagent'; name: string; more: number }
  | { on: 'remedy'; failure: Failure }
  | { on: 'retry'; backoff: number }
  | { on: 'model'; stream: 'receiving' | 'silent' | null }
);

/** Something that has just become true of a run or a loop. */
export type Change =
  | { kind: 'started' | 'ended' }
  // `again` is an episode that had cleared and goes on, such as a loop that spans turns.
  | { kind: 'alert'; alert: RaisedAlert; again: boolean }
  | { kind: 'alert-cleared'; alert: RaisedAlert }
  | { kind: 'needs-you'; waiting: Waiting }
  // A turn that a person prompted, and that ended by itself.
  | { kind: 'turn-finished'; ms: number };
