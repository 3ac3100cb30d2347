// The rows of opencode's tables as events: `message` and `part` are opencode 1's. A row is read again whenever it changes.
import * as z from 'zod/mini';
import type { Emit, Event } from '../../core/model/events';
import type { Reading, RowReader } from '../adapter';
import { epochMs, readWith } from '../rows';
import { data, tokensSchema } from './columns';
import { endByError } from './errors';
import { readSessionMessage } from './session-messages';

const text = z.nullish(z.string());
const time = z.nullish(epochMs);
const anything = z.optional(z.unknown());

const tableSchema = z.object({ _table: z.enum(['session', 'message', 'part', 'session_message']) });
const sessionSchema = z.object({ id: z.string(), parent_id: text });
const messageSchema = z.object({
  id: z.string(),
  session_id: z.string(),
  data: data(
    z.object({
      role: z.enum(['user', 'assistant']),
      agent: text,
      modelID: text,
      time: z.object({ created: epochMs, completed: time }),
      tokens: z.nullish(tokensSchema),
      finish: text,
      error: anything,
    }),
  ),
});
const span = z.nullish(z.object({ start: time, end: time }));
const stateSchema = z.object({ status: z.string(), input: anything, output: anything, error: anything, time: span });
const partSchema = z.object({
  id: z.string(),
  session_id: z.string(),
  data: data(z.object({ type: z.string(), tool: text, time: span, state: z.nullish(stateSchema) })),
});

export function isOpencodeRow(row: unknown): boolean {
  return tableSchema.safeParse(row).success;
}

export class OpencodeRows implements RowReader {
  private readonly subagents = new Set<string>();
  /** How far each row has been told: 1 for begun, 2 for ended, or the number of a retry. */
  private readonly told = new Map<string, number>();
  private readonly openTools = new Map<string, number>();
  /** Rows come by table, so their events wait here to be put in order of time. */
  private pending: { event: Event; session: string }[] = [];

  read(row: unknown): Reading {
    switch (tableSchema.safeParse(row).data?._table) {
      case 'session':
        return readWith(sessionSchema, row, ({ id, parent_id }) => parent_id && this.subagents.add(id));
      case 'message':
        return readWith(messageSchema, row, (message) => this.message(message));
      case 'part':
        return readWith(partSchema, row, (part) => this.part(part));
      case 'session_message':
        return readSessionMessage(row, this.subagents, (id, stage, session, events) =>
          this.tell(id, stage, session, ...events),
        );
      default:
        return 'unknown';
    }
  }

  flush(emit: Emit): void {
    for (const { event, session } of this.pending.sort((a, b) => a.event.at - b.event.at)) {
      const open = this.openTools.get(session) ?? 0;
      if (event.type === 'tool-start') this.openTools.set(session, open + 1);
      if (event.type === 'tool-end') this.openTools.set(session, Math.max(0, open - 1));
      if (event.type === 'turn-end' || event.type === 'failure' || event.type === 'request-start')
        this.openTools.delete(session);
      // A prompt typed while a tool runs is queued, and interrupts nothing.
      if (event.type !== 'turn-start' || open === 0) emit({ ...event, thread: session });
    }
    this.pending = [];
  }

  private tell(id: string, stage: number, session: string, ...events: Event[]): void {
    if ((this.told.get(id) ?? 0) >= stage) return;
    this.told.set(id, stage);
    for (const event of events) this.pending.push({ event, session });
  }

  private message({ id, session_id: session, data }: z.infer<typeof messageSchema>): void {
    const { created: at, completed } = data.time;
    if (data.role === 'user') {
      const named: Event[] = this.subagents.has(session)
        ? [{ type: 'subagent', name: data.agent ?? 'subagent', at }]
        : [];
      return this.tell(id, 2, session, ...named, { type: 'turn-start', human: named.length === 0, at });
    }
    if (!this.told.has(id)) this.tell(id, 1, session, { type: 'request-start', at });
    if (data.tokens && this.told.get(id) === 1) {
      const { tokens } = data;
      if (tokens.input + tokens.output + tokens.cacheRead > 0)
        this.pending.push({ event: { type: 'usage', id, model: data.modelID, tokens, at: completed ?? at }, session });
    }
    if (!completed) return;
    if (data.error) this.tell(id, 2, session, endByError(data.error, completed));
    else if (['tool-calls', 'unknown'].includes(data.finish ?? 'unknown'))
      this.tell(id, 2, session, { type: 'request-end', at: completed });
    else this.tell(id, 2, session, { type: 'answer', at: completed }, { type: 'turn-end', at: completed });
  }

  private part({ id, session_id: session, data: { tool, state, time } }: z.infer<typeof partSchema>): void {
    if (time?.end) this.tell(id, 2, session, { type: 'progress', at: time.end });
    const at = state?.time?.start;
    if (!tool || !at) return;
    const asks: Event[] = tool === 'question' ? [{ type: 'needs-you', reason: 'a question', at }] : [];
    this.tell(
      id,
      1,
      session,
      { type: 'tool-start', id, name: tool, input: state.input, delegates: tool === 'task', at },
      ...asks,
    );
    const end = state.time?.end;
    if (end)
      this.tell(id, 2, session, {
        type: 'tool-end',
        id,
        output: state.output ?? state.error,
        error: state.status === 'error',
        at: end,
      });
  }
}
