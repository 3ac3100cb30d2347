// pi's session rows as events. It records a model request only when that ends.
import * as z from 'zod/mini';
import type { Emit, Event } from '../../core/model/events';
import type { Format, Reading, RowReader } from '../adapter';
import { failureOf } from '../failures';
import { count, parseRow, readWith, timeOf } from '../rows';

const text = z.nullish(z.string());
const anything = z.optional(z.unknown());
const messageOf = <Shape extends z.core.$ZodLooseShape>(shape: Shape) => z.object({ message: z.object(shape) });

export const headerSchema = z.object({
  id: z.string().check(z.regex(/^\w[\w.-]*$/)),
  cwd: z.string(),
  parentSession: text,
});
const rowSchema = z.object({
  type: z.string(),
  id: text,
  timestamp: text,
  message: z.catch(z.optional(z.object({ role: z.string() })), undefined),
});
const usage = z.nullish(z.object({ input: count, output: count, cacheRead: count, cacheWrite: count }));
const replySchema = messageOf({
  model: text,
  usage,
  stopReason: text,
  errorMessage: anything,
  content: z.array(z.object({ type: z.string(), id: text, name: text, arguments: anything })),
});
const resultSchema = messageOf({ toolCallId: z.string(), content: anything, isError: z.nullish(z.boolean()), usage });
const spendingSchema = z.object({ model: text, usage });
const editSchema = z.object({ targetId: z.string(), replacement: anything });

const HOUSEKEEPING = new Set([
  ...['model_change', 'thinking_level_change', 'label', 'session_info', 'custom', 'custom_message'],
  ...['system', 'bashExecution'],
]);
/** Esc during a tool call can be recorded as an error of the request that follows. */
const ABORTED = /^(this operation|the operation|request)( was)? aborted/i;
/** pi's defaults. It does not record how long it waits. */
const FIRST_BACKOFF = 2000;
const LONGEST_BACKOFF = 60_000;

export const piSession: Format = {
  name: 'pi',
  // Not by its header, with which the stream of `--mode json` begins too.
  recognises(row) {
    const head = rowSchema.safeParse(row).data;
    return head?.type === 'message' && !!head.id && !!head.message;
  },
  createReader: () => new SessionReader(),
};

class SessionReader implements RowReader {
  /** A fork begins with its parent's rows, which keep their times. */
  private replayingUntil = -Infinity;
  private model: string | null | undefined;
  private readonly open = new Set<string>();
  /** The last reply, if it was cut short. pi may take it back and try again, so the turn's end is held for a moment. */
  private cut: { id: string; end: Event; held: boolean } | null = null;
  private retries = 0;

  read(row: unknown, emit: Emit, now: number): Reading {
    const head = parseRow(rowSchema, row).data;
    if (!head) return 'unknown';
    const at = timeOf(head.timestamp, now);
    if (at < this.replayingUntil) return 'ignored';
    this.replayingUntil = -Infinity;
    const kind = head.type === 'message' ? (head.message?.role ?? '') : head.type;
    switch (kind) {
      case 'session':
        return readWith(headerSchema, row, ({ parentSession }) => {
          if (parentSession && head.timestamp) this.replayingUntil = at;
        });
      case 'user':
        this.flush(emit);
        this.cut = null;
        this.retries = 0;
        this.open.clear();
        emit({ type: 'turn-start', human: true, at });
        emit({ type: 'request-start', at });
        return 'read';
      case 'assistant':
        return readWith(replySchema, row, ({ message }) => this.reply(message, head.id ?? '', at, emit));
      case 'toolResult':
        return readWith(resultSchema, row, ({ message }) => this.result(message, at, emit));
      case 'context_edit':
        return readWith(editSchema, row, ({ targetId, replacement }) => {
          if (targetId === this.cut?.id && !replacement) this.retry(at, emit);
        });
      case 'compaction':
      case 'branch_summary':
      case 'usage':
        return readWith(spendingSchema, row, ({ model = this.model, usage: tokens }) => {
          if (tokens) emit({ type: 'usage', model, tokens, at });
          if (kind !== 'usage') emit({ type: kind === 'compaction' ? kind : 'progress', at });
        });
      default:
        return HOUSEKEEPING.has(kind) ? 'ignored' : 'unknown';
    }
  }

  flush(emit: Emit): void {
    if (!this.cut?.held) return;
    this.cut.held = false;
    emit(this.cut.end);
  }

  private reply(message: z.infer<typeof replySchema>['message'], rowId: string, at: number, emit: Emit): void {
    const { model, usage: tokens, stopReason: stop, content } = message;
    this.model = model ?? this.model;
    if (tokens) emit({ type: 'usage', model, tokens, at });
    // Older versions try again without saying so.
    if (this.cut && !this.cut.held) emit({ type: 'turn-resume', at });
    const calls = stop === 'error' || stop === 'aborted' ? [] : content.filter(({ type }) => type === 'toolCall');
    const cut = calls.length === 0 && (stop === 'error' || stop === 'length');
    const failed = stop === 'error' && !ABORTED.test(String(message.errorMessage));
    this.cut = cut
      ? { id: rowId, end: failed ? failureOf(at, message.errorMessage) : { type: 'turn-end', at }, held: true }
      : null;
    this.open.clear();
    if (cut) return;
    this.retries = 0;
    if (calls.length === 0 && stop !== 'aborted') emit({ type: 'answer', at });
    if (calls.length === 0) emit({ type: 'turn-end', at });
    for (const { id, name, arguments: input } of calls) {
      this.open.add(id ?? '');
      emit({ type: 'tool-start', id: id ?? '', name: name ?? 'tool', input, at });
    }
  }

  private result(message: z.infer<typeof resultSchema>['message'], at: number, emit: Emit): void {
    const { toolCallId: id, content: output, isError, usage: tokens } = message;
    // A tool can have used a model of its own, which it does not name.
    if (tokens) emit({ type: 'usage', tokens, at });
    emit({ type: 'tool-end', id, output, error: isError === true, at });
    if (this.open.delete(id) && this.open.size === 0) emit({ type: 'request-start', at });
  }

  /** No row tells when the back-off ends, so the next attempt counts as open from now, for its silence to be seen. */
  private retry(at: number, emit: Emit): void {
    if (!this.cut?.held) emit({ type: 'turn-resume', at });
    this.cut = null;
    emit({ type: 'retry', inMs: Math.min(FIRST_BACKOFF * 2 ** this.retries++, LONGEST_BACKOFF), at });
    emit({ type: 'request-start', at });
  }
}
