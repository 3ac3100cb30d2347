import type { Failure } from './failure';
import type { Tokens } from './tokens';

/** What happens in a harness. The first group is the contract's; only adapters produce the second. */
export type Event = {
  at: number;
  /** Tells apart the conversations in one transcript. */
  thread?: string;
} &
  // It brings `news` if no person prompted it, but something did happen, such as a background task's end.
  (
    | { type: 'turn-start'; human: boolean; news?: boolean }
    // In a harness's word on itself, `background` says that work which it tracks goes on.
    | { type: 'turn-end'; byUser?: boolean; background?: boolean }
    // `exitTells` if its failure may leave no record but the harness's exit code.
    | { type: 'request-start'; exitTells?: boolean }
    | { type: 'request-end' | 'progress' | 'heartbeat' }
    // A call `delegates` if it runs a subagent, and `waits` if it only asks how other work is going.
    | { type: 'tool-start'; id: string; name: string; input: unknown; delegates?: boolean; waits?: boolean }
    // It `runsOn` if its command runs on, which is `meant` if the call asked for the background.
    | { type: 'tool-end'; id: string; output: unknown; error: boolean; runsOn?: boolean; meant?: boolean }
    | { type: 'usage'; id?: string; model?: string | null; tokens: Tokens }
    | { type: 'retry'; inMs: number }
    | { type: 'needs-you'; reason: string }
    // An error ended the turn.
    | ({ type: 'failure' } & Failure)
    // The model has answered, and calls no tool.
    | { type: 'answer'; text?: string }
    // The harness has summarised the conversation, unasked.
    | { type: 'compaction' }
    // A person has spoken, in a turn that the harness may have prompted.
    | { type: 'steered' }
    // The model has been told something new, by no person and by no call that has a result on record.
    | { type: 'news' }
    // The turn that seemed to have ended goes on.
    | { type: 'turn-resume' }
    // A call that was waiting for approval has begun.
    | { type: 'tool-approved'; id: string }
    // This file is a subagent's.
    | { type: 'subagent'; name: string }
    // A parent's word that its subagent has ended, which a killed subagent cannot say itself.
    | { type: 'subagent-end'; id: string }
    // A line was not read. `head` is its beginning.
    | { type: 'line-skipped'; head: string; oversize: boolean }
  );

export type Emit = (event: Event) => void;
