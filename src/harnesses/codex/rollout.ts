// Codex's rollout rows as events.
import * as z from 'zod/mini';
import type { Emit } from '../../core/model/events';
import { addTokens, NO_TOKENS, spentTokens, type Tokens } from '../../core/model/tokens';
import { attempt } from '../../system/files';
import type { Format, Reading, RowReader } from '../adapter';
import { failureOf } from '../failures';
import { count, maybeNumber, parseRow, readWith, timeOf } from '../rows';
import { isPoll } from './polls';

const text = z.nullish(z.string());
const rowSchema = z.object({ timestamp: text, type: z.string(), payload: z.object({ type: text }) });
const payloadOf = <Shape extends z.core.$ZodLooseShape>(shape: Shape) => z.object({ payload: z.object(shape) });

const usageSchema = z.object({
  input_tokens: count,
  cached_input_tokens: count,
  cache_write_input_tokens: count,
  output_tokens: count,
});
const metaSchema = payloadOf({ id: text, forked_from_id: text, agent_role: text, source: z.optional(z.unknown()) });
const childSchema = z.object({ subagent: z.object({ thread_spawn: z.object({}) }) });
const startSchema = payloadOf({
  turn_id: text,
  turn_attribution: z.catch(z.nullish(z.object({ turn_trigger: text })), null),
});
const windowSchema = z.nullish(z.object({ used_percent: maybeNumber, resets_at: maybeNumber }));
const countSchema = payloadOf({
  rate_limits: z.catch(z.nullish(z.object({ primary: windowSchema, secondary: windowSchema })), null),
  info: z.nullish(z.object({ total_token_usage: usageSchema, last_token_usage: z.nullish(usageSchema) })),
});
const usageRecordSchema = payloadOf({ response_id: z.string(), usage: usageSchema });
const contextSchema = payloadOf({ model: text });
const messageSchema = payloadOf({ role: z.string(), content: z.catch(z.array(z.object({ text })), []) });
const anything = z.optional(z.unknown());
const endSchema = payloadOf({ error: anything });
const callSchema = payloadOf({
  call_id: z.string(),
  name: text,
  arguments: anything,
  input: anything,
  action: anything,
});
const outputSchema = payloadOf({ call_id: text, output: anything });

const ROW_TYPES = new Set(['session_meta', 'response_item', 'event_msg', 'turn_context', 'compacted', 'world_state']);
/** In the lines that Codex puts before a command's own output. */
const STILL_RUNS = /^(?:(?!Output:).*\n){0,4}Process running with session ID/;
/** Any other trigger is taken for a person, since the opposite mistake would stop their run. */
const SELF_PROMPTED = /^(goal|(\w+_)?hook)/;
const TIME_ORDERED_ID = /^[0-9a-f]{8}-[0-9a-f]{4}-7/;
const ID_TIME_LENGTH = 13;

export const codexRollout: Format = {
  name: 'codex',
  recognises: (row) => ROW_TYPES.has(rowSchema.safeParse(row).data?.type ?? ''),
  createReader: () => new RolloutReader(),
};

class RolloutReader implements RowReader {
  /** A fork begins with its parent's rows, stamped anew, and a child thread may. They are passed over until its own first turn. */
  private replaying: { id: string; until: number } | null = null;
  private forked = false;
  /** The running total last seen. */
  private total: Tokens | null = null;
  /** Newer versions record each response's usage as it ends, which is sooner than the total. */
  private itemised = false;
  private model: string | null | undefined;
  /** When the plan's windows that are used up reset, in epoch seconds. */
  private resetsAt: number | null = null;
  /** A turn that no person prompted has had neither words nor a call. */
  private owesAnswer = false;
  /** Older versions do not: a prompt begins a turn, and words with no call after them end it. */
  private marksTurns = false;
  private readonly open = new Set<string>();
  /** Those of them that start a command. */
  private readonly commands = new Set<string>();

  read(row: unknown, emit: Emit, now: number): Reading {
    const head = parseRow(rowSchema, row).data;
    if (!head) return 'unknown';
    const at = timeOf(head.timestamp, now);
    const kind = head.type === 'event_msg' || head.type === 'response_item' ? head.payload.type : head.type;
    if (kind === 'task_started' || kind === 'turn_started') {
      return readWith(startSchema, row, ({ payload }) => this.startTurn(payload, at, emit));
    }
    if (kind === 'token_count')
      return readWith(countSchema, row, ({ payload }) => {
        if (payload.rate_limits) this.resetsAt = findReset(Object.values(payload.rate_limits));
        this.countTotal(payload.info, at, emit);
      });
    if (this.replaying) return 'ignored';
    switch (kind) {
      case 'session_meta':
        return readWith(metaSchema, row, ({ payload }) => this.startSession(payload, at, emit));
      case 'turn_context':
        this.model = contextSchema.safeParse(row).data?.payload.model ?? this.model;
        return 'ignored';
      case 'task_complete':
      case 'turn_complete':
        return readWith(endSchema, row, ({ payload: { error } }) => {
          if (error) return emit(failureOf(at, error, { resetsAt: this.resetsAt }));
          if (this.owesAnswer) emit({ type: 'answer', text: '', at });
          emit({ type: 'turn-end', at });
        });
      case 'turn_aborted':
        emit({ type: 'turn-end', at });
        return 'read';
      case 'token_usage_record':
        return readWith(usageRecordSchema, row, ({ payload }) => {
          this.itemised = true;
          emit({ type: 'usage', id: payload.response_id, model: this.model, tokens: tokensOf(payload.usage), at });
        });
      case 'message':
        return readWith(messageSchema, row, ({ payload }) => {
          if (payload.role !== 'assistant') return;
          this.owesAnswer = false;
          emit({ type: 'answer', text: payload.content.map((part) => part.text).join(''), at });
          emit({ type: 'progress', at });
        });
      case 'compacted':
        emit({ type: 'compaction', at });
        return 'read';
      case 'user_message':
        if (this.marksTurns) emit({ type: 'steered', at });
        else this.openTurn(true, at, emit);
        return 'read';
      case 'agent_message':
        if (this.marksTurns || this.open.size > 0) return 'ignored';
        emit({ type: 'turn-end', at });
        return 'read';
      case 'reasoning':
        emit({ type: 'progress', at });
        return 'read';
      case 'web_search_call':
        emit({ type: 'news', at });
        emit({ type: 'progress', at });
        return 'read';
      case 'function_call':
      case 'custom_tool_call':
      case 'local_shell_call':
        return readWith(callSchema, row, ({ payload }) => this.startTool(payload, at, emit));
      case 'function_call_output':
      case 'custom_tool_call_output':
        return readWith(outputSchema, row, ({ payload: { call_id: id, output } }) => {
          // The objective that a person gives to /goal is recorded as the output of no call.
          if (!id) return emit({ type: 'steered', at });
          this.open.delete(id);
          const runsOn = this.commands.delete(id) && typeof output === 'string' && STILL_RUNS.test(output);
          emit({ type: 'tool-end', id, output, error: false, runsOn, at });
          if (this.open.size === 0) emit({ type: 'request-start', at });
        });
      default:
        return ROW_TYPES.has(head.type) ? 'ignored' : 'unknown';
    }
  }

  private startSession(meta: z.infer<typeof metaSchema>['payload'], at: number, emit: Emit): void {
    this.total = null;
    const id = meta.id ?? '';
    this.forked = !!meta.forked_from_id || (childSchema.safeParse(meta.source).success && TIME_ORDERED_ID.test(id));
    // A child that inherits nothing begins its own turn at once.
    if (this.forked) this.replaying = { id, until: meta.forked_from_id ? at + 1000 : at };
    if (typeof meta.source === 'object' && meta.source && 'subagent' in meta.source) {
      emit({ type: 'subagent', name: meta.agent_role ?? 'subagent', at });
    }
  }

  private startTurn(turn: z.infer<typeof startSchema>['payload'], at: number, emit: Emit): void {
    this.marksTurns = true;
    const id = turn.turn_id ?? '';
    const fork = this.replaying;
    const ordered = fork && TIME_ORDERED_ID.test(id) && TIME_ORDERED_ID.test(fork.id);
    if (fork && (ordered ? id < fork.id.slice(0, ID_TIME_LENGTH) : at < fork.until)) return;
    this.replaying = null;
    this.openTurn(!SELF_PROMPTED.test(turn.turn_attribution?.turn_trigger ?? ''), at, emit);
  }

  private openTurn(human: boolean, at: number, emit: Emit): void {
    this.open.clear();
    this.owesAnswer = !human;
    emit({ type: 'turn-start', human, at });
    emit({ type: 'request-start', at });
  }

  private countTotal(info: z.infer<typeof countSchema>['payload']['info'], at: number, emit: Emit): void {
    if (!info) return;
    const total = tokensOf(info.total_token_usage);
    const before = this.total;
    this.total = total;
    if (this.replaying || this.itemised) return;
    const last = info.last_token_usage ? tokensOf(info.last_token_usage) : total;
    const change = addTokens(total, before ?? NO_TOKENS, -1);
    // A fork's first total includes its parent's, and after a resume the total can start again.
    const tokens = (this.forked && !before) || spentTokens(change) + change.cacheRead < 0 ? last : change;
    if (spentTokens(tokens) + tokens.cacheRead > 0) emit({ type: 'usage', model: this.model, tokens, at });
  }

  private startTool(call: z.infer<typeof callSchema>['payload'], at: number, emit: Emit): void {
    const { call_id: id, arguments: json } = call;
    const name = call.name ?? 'shell';
    const input =
      typeof json === 'string'
        ? (attempt((): unknown => JSON.parse(json)) ?? json)
        : (json ?? call.input ?? call.action);
    this.open.add(id);
    this.owesAnswer = false;
    if (name === 'exec_command') this.commands.add(id);
    const waits = isPoll(name, input);
    if (!this.marksTurns) emit({ type: 'turn-resume', at });
    emit({ type: 'tool-start', id, name, input, delegates: name === 'wait_agent', waits, at });
    if (name === 'request_user_input') emit({ type: 'needs-you', reason: 'a question', at });
  }
}

function findReset(windows: z.infer<typeof windowSchema>[]): number | null {
  return Math.max(0, ...windows.map((each) => ((each?.used_percent ?? 0) >= 100 ? (each?.resets_at ?? 0) : 0))) || null;
}

/** Codex counts cached tokens inside `input_tokens`. */
function tokensOf(usage: z.infer<typeof usageSchema>): Tokens {
  const { cached_input_tokens: cacheRead, cache_write_input_tokens: cacheWrite } = usage;
  return {
    input: Math.max(0, usage.input_tokens - cacheRead - cacheWrite),
    output: usage.output_tokens,
    cacheRead,
    cacheWrite,
  };
}
