// Gemini CLI's chat rows as events.
import * as z from 'zod/mini';
import type { Emit } from '../../core/model/events';
import type { Format, Reading, RowReader } from '../adapter';
import { failureOf } from '../failures';
import { count, readWith, timeOf, typedRow } from '../rows';
import { gemini } from './descriptor';

const text = z.nullish(z.string());
const anything = z.optional(z.unknown());
export const headerSchema = z.object({ sessionId: z.string(), projectHash: z.string(), startTime: text, kind: text });
const callSchema = z.object({
  id: z.string(),
  name: z.string(),
  args: anything,
  status: text,
  timestamp: text,
  result: anything,
});
const messageSchema = z.object({
  id: z.string(),
  type: z.string(),
  timestamp: text,
  model: text,
  content: z.nullish(z.union([z.string(), z.array(z.object({ text, functionResponse: anything }))])),
  tokens: z.nullish(z.object({ input: count, output: count, cached: count, thoughts: count, tool: count })),
  toolCalls: z.nullish(z.array(callSchema)),
});
const backgroundSchema = z.object({ is_background: z.literal(true) });
const responsesSchema = z.array(z.object({ functionResponse: z.object({ response: anything }) }));

/** A mistyped command and a broken extension leave `error` rows too. */
const API_ERROR = /\bAPI Error\b/;

export const geminiChat: Format = {
  name: 'gemini',
  recognises: (row) => headerSchema.safeParse(row).success || messageSchema.safeParse(row).data?.type === 'gemini',
  createReader: () => new ChatReader(),
};

class ChatReader implements RowReader {
  /** A message is written again as its tools advance. This holds each one met, and each call with whether it has ended. */
  private readonly met = new Map<string, boolean>();
  private open = 0;
  private lastAt = 0;

  read(row: unknown, emit: Emit, now: number): Reading {
    if (typeof row !== 'object' || row === null) return { bad: 'it is not a JSON object' };
    if ('$set' in row || '$patch' in row) return 'ignored';
    if ('$rewindTo' in row) {
      // A failed prompt is taken back in this way too.
      emit({ type: 'turn-end', at: this.lastAt || now });
      return 'read';
    }
    if ('projectHash' in row) {
      return readWith(headerSchema, row, ({ kind, startTime }) => {
        if (kind === 'subagent') emit({ type: 'subagent', name: 'subagent', at: timeOf(startTime, now) });
      });
    }
    if (!/^(user|gemini|info|error|warning)$/.test(typedRow.safeParse(row).data?.type ?? '')) return 'unknown';
    return readWith(messageSchema, row, (message) => {
      const at = timeOf(message.timestamp, now);
      const fresh = !this.met.has(message.id);
      this.met.set(message.id, true);
      this.lastAt = Math.max(at, this.lastAt);
      if (message.type === 'gemini') this.reply(message, fresh, at, emit);
      else if (message.type === 'user' && fresh) this.user(message, at, emit);
      else if (message.type === 'error' && fresh && API_ERROR.test(wordsOf(message)))
        emit(failureOf(at, wordsOf(message)));
      else if (message.type !== 'warning' && fresh) emit({ type: 'turn-end', at });
    });
  }

  private user({ content }: z.infer<typeof messageSchema>, at: number, emit: Emit): void {
    const parts = typeof content === 'string' ? [{ text: content, functionResponse: undefined }] : (content ?? []);
    if (parts.some((part) => part.functionResponse)) emit({ type: 'turn-resume', at });
    else if (parts[0]?.text?.startsWith('<session_context>')) return;
    else {
      this.open = 0;
      emit({ type: 'turn-start', human: true, at });
    }
    if (this.open === 0) emit({ type: 'request-start', exitTells: true, at });
  }

  private reply(
    { id, model, content, tokens, toolCalls }: z.infer<typeof messageSchema>,
    fresh: boolean,
    at: number,
    emit: Emit,
  ) {
    if (tokens) {
      const input = Math.max(0, tokens.input - tokens.cached) + tokens.tool;
      const counted = { input, output: tokens.output + tokens.thoughts, cacheRead: tokens.cached, cacheWrite: 0 };
      emit({ type: 'usage', id, model, tokens: counted, at });
    }
    if (toolCalls?.length) for (const call of toolCalls) this.call(call, at, emit);
    else if (fresh && content?.length) {
      emit({ type: 'answer', at });
      emit({ type: 'turn-end', at });
    } else if (fresh) emit({ type: 'request-end', at });
  }

  private call(
    { id, name, args, status, timestamp, result }: z.infer<typeof callSchema>,
    at: number,
    emit: Emit,
  ): void {
    const key = `call ${id}`;
    if (this.met.get(key)) return;
    if (!this.met.has(key)) {
      this.open++;
      emit({ type: 'turn-resume', at });
      const delegates = /^(invoke|delegate_to)_agent$/.test(name);
      emit({ type: 'tool-start', id, name, input: args, delegates, waits: gemini.waitingTools?.test(name), at });
      if (name === 'ask_user') emit({ type: 'needs-you', reason: 'a question', at });
    }
    const ended = /^(success|error|cancelled)$/.test(status ?? '');
    this.met.set(key, ended);
    if (status === 'awaiting_approval') emit({ type: 'needs-you', reason: 'an approval', at });
    if (!ended) return;
    this.open = Math.max(0, this.open - 1);
    this.lastAt = Math.max(timeOf(timestamp, at), this.lastAt);
    const output = responsesSchema.safeParse(result).data ?? result;
    const meant = name === 'run_shell_command' && backgroundSchema.safeParse(args).success;
    emit({
      type: 'tool-end',
      id,
      output,
      error: status !== 'success',
      runsOn: meant,
      meant,
      at: timeOf(timestamp, at),
    });
  }
}

function wordsOf({ content }: z.infer<typeof messageSchema>): string {
  return typeof content === 'string' ? content : (content ?? []).map((part) => part.text ?? '').join('');
}
