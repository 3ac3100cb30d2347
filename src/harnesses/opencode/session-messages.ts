// The rows of opencode 2's `session_message` table as events. One row holds a whole answer, with its tool calls.
import * as z from 'zod/mini';
import type { Event } from '../../core/model/events';
import type { Reading } from '../adapter';
import { count, epochMs, readWith, typedRow } from '../rows';
import { data, tokensSchema } from './columns';
import { endByError } from './errors';

/** Passes the events on unless that stage of the thing with that id has been told. */
export type Tell = (id: string, stage: number, session: string, events: Event[]) => void;

const text = z.nullish(z.string());
const time = z.nullish(epochMs);
const anything = z.optional(z.unknown());

const contentSchema = z.object({
  id: text,
  name: text,
  state: z.nullish(z.object({ status: z.string(), input: anything, content: anything, error: anything })),
  time: z.nullish(z.object({ ran: time, completed: time })),
});
const rowSchema = z.object({
  id: z.string(),
  session_id: z.string(),
  type: z.string(),
  data: data(
    z.object({
      time: z.object({ created: epochMs, streamed: time, completed: time }),
      agent: text,
      model: z.nullish(z.object({ id: text })),
      content: z.nullish(z.array(contentSchema)),
      tokens: z.nullish(tokensSchema),
      outcome: text,
      error: anything,
      retry: z.nullish(z.object({ attempt: count, at: epochMs })),
    }),
  ),
});
type Row = z.infer<typeof rowSchema>;

const TELLING = new Set(['user', 'assistant', 'compaction', 'idle']);
/** A `synthetic` message, such as the news that a background command has ended, is followed by its answer. */
const HOUSEKEEPING = /^(synthetic|shell|skill|system|\w+-switched)$/;

export function readSessionMessage(row: unknown, subagents: ReadonlySet<string>, tell: Tell): Reading {
  const type = typedRow.safeParse(row).data?.type ?? '';
  if (!TELLING.has(type)) return HOUSEKEEPING.test(type) ? 'ignored' : 'unknown';
  return readWith(rowSchema, row, (message) => {
    const { id, session_id: session, data } = message;
    const subagent = subagents.has(session);
    const at = data.time.created;
    if (subagent) {
      tell(`${session}/name`, data.agent ? 2 : 1, session, [{ type: 'subagent', name: data.agent ?? 'subagent', at }]);
    }
    if (type === 'assistant') tellAnswer(message, tell);
    else if (type === 'idle')
      tell(id, 2, session, [data.outcome === 'failed' ? endByError(data.error, at) : { type: 'turn-end', at }]);
    else if (type === 'compaction') tell(id, 2, session, [{ type: 'compaction', at }]);
    else tell(id, 2, session, [{ type: 'turn-start', human: !subagent, at }]);
    if (data.tokens) {
      const { tokens, model, time } = data;
      tell(`${id}/usage`, 2, session, [{ type: 'usage', id, model: model?.id, tokens, at: time.streamed ?? at }]);
    }
  });
}

/** The row is used again for each attempt, with a new `created`. */
function tellAnswer({ id, session_id: session, data: { time, retry, content, error } }: Row, tell: Tell): void {
  const { created: at, streamed, completed } = time;
  tell(`${id}/${at}`, 1, session, [{ type: 'request-start', at }]);
  if (retry) tell(`${id}/retry`, retry.attempt, session, [{ type: 'retry', inMs: Math.max(0, retry.at - at), at }]);
  for (const call of content ?? []) tellCall(call, session, tell);
  const end = streamed ?? completed;
  // A call ends the request by itself, and a later event would end the wait for its question.
  if (end && !error && !content?.some((call) => call.time?.ran))
    tell(id, 2, session, [{ type: 'request-end', at: end }]);
}

function tellCall({ id, name, state, time }: z.infer<typeof contentSchema>, session: string, tell: Tell): void {
  const at = time?.ran;
  if (!id || !name || !state || !at) return;
  // Some providers number the calls of each answer from 0.
  const call = `${id}/${at}`;
  const start: Event = { type: 'tool-start', id: call, name, input: state.input, delegates: name === 'subagent', at };
  tell(call, 1, session, name === 'question' ? [start, { type: 'needs-you', reason: 'a question', at }] : [start]);
  if (!time.completed) return;
  const error = state.status === 'error';
  tell(call, 2, session, [
    { type: 'tool-end', id: call, output: state.error ?? state.content, error, at: time.completed },
  ]);
}
