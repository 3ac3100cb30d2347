// Copilot CLI's rows as events. What it calls a turn is one model request with its tool calls.
import * as z from 'zod/mini';
import type { Emit } from '../../core/model/events';
import type { Format, Reading, RowReader } from '../adapter';
import { failureOf } from '../failures';
import { maybeNumber, parseRow, readWith, timeOf } from '../rows';
import { copilot } from './descriptor';
import { compactionSchema, messageSchema, recordSchema, totalsSchema, UsageReader } from './usage';

const text = z.nullish(z.string());
const flag = z.nullish(z.boolean());
const anything = z.optional(z.unknown());

const rowSchema = z.object({ type: z.string(), timestamp: text, agentId: text, data: z.unknown() });
const promptSchema = z.object({ source: text, isAutopilotContinuation: flag });
const replySchema = z.extend(messageSchema, { content: anything, toolRequests: z.nullish(z.array(z.unknown())) });
const callSchema = z.object({ toolCallId: z.string(), toolName: z.string(), arguments: anything });
const backgroundSchema = z.object({ mode: z.literal('async') });
const resultSchema = z.object({
  toolCallId: z.string(),
  success: flag,
  result: z.nullish(z.object({ content: anything })),
  error: anything,
  shellExecution: z.nullish(z.object({ exitCode: z.nullish(z.number()) })),
});
const permissionSchema = z.object({
  requestId: z.string(),
  permissionRequest: z.nullish(z.object({ toolCallId: text })),
});
const errorSchema = z.object({ errorType: anything, errorCode: anything, message: anything, statusCode: maybeNumber });
const subagentSchema = z.object({ agentName: text, toolCallId: text });

const OWN_TYPE = /^(session|user|assistant|system|tool|permission|subagent|model|hook|skill|human_response)\.\w+$/;
const QUESTIONS = new Map([
  ['ask_user', 'a question'],
  ['exit_plan_mode', 'a plan to approve'],
]);
/** Each shell command gets the next number, which would make the same result look new. */
const SHELL_ID = /(?<=shellId: )\w+/g;

export const copilotEvents: Format = {
  name: 'copilot',
  recognises(row) {
    const head = rowSchema.safeParse(row).data;
    return !!head?.timestamp && head.data instanceof Object && OWN_TYPE.test(head.type);
  },
  createReader: () => new EventsReader(),
};

/** A row's time and its thread, which is '' for the main one, with an `emit` into that thread. */
interface Place {
  at: number;
  thread: string;
  emit: Emit;
}

class EventsReader implements RowReader {
  private readonly usage = new UsageReader();
  /** A fork begins with its parent's rows, which are older than its own first. */
  private replayingUntil = -Infinity;
  /** Each working subagent's thread, with the call that waits for it. One in the background has none. */
  private readonly subagents = new Map<string, string | null>();
  /** The threads whose latest request called a tool, so that another will follow. */
  private readonly calling = new Set<string>();
  private readonly backgroundCalls = new Set<string>();
  /** What the user has yet to answer, by the id of the call or of the request for permission. */
  private readonly questions = new Map<string, { thread: string; reason: string; call: string }>();

  read(row: unknown, emitOwn: Emit, now: number): Reading {
    const head = parseRow(rowSchema, row).data;
    if (!head) return 'unknown';
    const at = timeOf(head.timestamp, now);
    if (at >= this.replayingUntil) this.replayingUntil = -Infinity;
    const emitEvent: Emit = at < this.replayingUntil ? () => undefined : emitOwn;
    const thread = head.agentId ?? '';
    const place = placeIn(thread, at, emitEvent);
    const { emit } = place;
    const { data } = head;
    switch (head.type) {
      case 'session.start':
        if (head.timestamp) this.replayingUntil = at;
        return 'ignored';
      case 'user.message':
        return readWith(promptSchema, data, (prompt) => this.prompt(prompt, place));
      case 'system.notification':
        emit({ type: 'news', at });
        return 'read';
      case 'assistant.turn_start':
        this.calling.delete(thread);
        emit({ type: 'request-start', at });
        return 'read';
      case 'assistant.message':
        return readWith(replySchema, data, (reply) => {
          this.usage.message(reply, at, emit);
          if (reply.toolRequests?.length) this.calling.add(thread);
          else emit({ type: 'answer', text: typeof reply.content === 'string' ? reply.content : undefined, at });
          emit({ type: 'request-end', at });
          // A subagent's request for permission can be written ahead of the rows that led to it.
          this.ask(place);
        });
      case 'assistant.turn_end':
        if (!this.calling.has(thread)) this.endTurn(place);
        return 'read';
      case 'abort':
        // The subagents that it cuts short are said to have ended only at the next prompt.
        for (const [subagent, call] of this.subagents) if (!thread && call) this.endSubagent(subagent, at, emitEvent);
        this.endTurn(place);
        return 'read';
      case 'session.error':
        return readWith(errorSchema, data, ({ errorType, errorCode, message, statusCode: status }) => {
          emit(failureOf(at, [errorType, errorCode, message], { status }));
          this.endTurn(place);
        });
      case 'session.task_complete':
        this.endTurn(place);
        return 'read';
      case 'tool.execution_start':
        return readWith(callSchema, data, (call) => this.startTool(call, place));
      case 'tool.execution_complete':
        return readWith(resultSchema, data, (result) => this.endTool(result, place));
      case 'permission.requested':
        return readWith(permissionSchema, data, ({ requestId, permissionRequest }) => {
          this.questions.set(requestId, { thread, reason: 'an approval', call: permissionRequest?.toolCallId ?? '' });
          this.ask(place);
        });
      case 'permission.completed':
        return readWith(permissionSchema, data, ({ requestId }) => this.answer(requestId, at, emitEvent));
      case 'subagent.started':
        return readWith(subagentSchema, data, ({ agentName, toolCallId }) => {
          if (!thread) return;
          this.subagents.set(thread, toolCallId ?? null);
          emit({ type: 'subagent', name: agentName ?? 'subagent', at });
          emit({ type: 'turn-start', human: false, at });
        });
      case 'subagent.completed':
      case 'subagent.failed':
        this.endSubagent(thread, at, emitEvent);
        return 'read';
      case 'session.compaction_complete':
        emit({ type: 'compaction', at });
        this.ask(place);
        return readWith(compactionSchema, data, (compaction) => this.usage.compaction(compaction, at, emit));
      case 'session.usage_record':
        return readWith(recordSchema, data, (record) => this.usage.record(record, at, emit));
      case 'session.shutdown':
        for (const subagent of this.subagents.keys()) this.endSubagent(subagent, at, emitEvent);
        this.endTurn(place);
        return readWith(totalsSchema, data, (totals) => this.usage.exit(totals, at, emit));
      default:
        return OWN_TYPE.test(head.type) ? 'ignored' : 'unknown';
    }
  }

  private prompt({ source, isAutopilotContinuation }: z.infer<typeof promptSchema>, { at, thread, emit }: Place): void {
    if (!thread && !isAutopilotContinuation && (source ?? 'user') === 'user') {
      this.dropQuestions(thread);
      emit({ type: 'turn-start', human: true, at });
    }
    emit({ type: 'request-start', at });
  }

  private startTool(call: z.infer<typeof callSchema>, place: Place): void {
    const { toolCallId: id, toolName: name, arguments: input } = call;
    const { at, thread, emit } = place;
    const reason = QUESTIONS.get(name);
    if (reason) this.questions.set(id, { thread, reason, call: id });
    if (name === 'bash' && backgroundSchema.safeParse(input).success) this.backgroundCalls.add(id);
    const waits = copilot.waitingTools?.test(name);
    emit({ type: 'tool-start', id, name, input, delegates: name === 'task' || name === 'read_agent', waits, at });
    this.ask(place);
  }

  private endTool(row: z.infer<typeof resultSchema>, place: Place): void {
    const { toolCallId: id, success, result, shellExecution } = row;
    const content = result?.content ?? row.error;
    const output = typeof content === 'string' ? content.replace(SHELL_ID, '') : content;
    for (const [key, { call }] of this.questions) if (call === id) this.questions.delete(key);
    for (const [subagent, call] of this.subagents) if (call === id) this.subagents.set(subagent, null);
    const meant = this.backgroundCalls.delete(id);
    const error = success === false || !!shellExecution?.exitCode;
    place.emit({ type: 'tool-end', id, output, error, runsOn: meant, meant, at: place.at });
    this.ask(place);
  }

  private answer(requestId: string, at: number, emitEvent: Emit): void {
    const question = this.questions.get(requestId);
    if (!question) return;
    const place = placeIn(question.thread, at, emitEvent);
    this.questions.delete(requestId);
    place.emit({ type: 'tool-approved', id: question.call, at });
    this.ask(place);
  }

  /** Progress ends a wait, so a question that is still open is asked again after it. */
  private ask({ at, thread, emit }: Place): void {
    for (const question of this.questions.values()) {
      if (question.thread === thread) emit({ type: 'needs-you', reason: question.reason, at });
    }
  }

  private endTurn({ at, thread, emit }: Place): void {
    this.calling.delete(thread);
    this.dropQuestions(thread);
    emit({ type: 'turn-end', at });
  }

  private endSubagent(thread: string, at: number, emit: Emit): void {
    if (this.subagents.delete(thread)) this.endTurn(placeIn(thread, at, emit));
  }

  private dropQuestions(thread: string): void {
    for (const [key, question] of this.questions) if (question.thread === thread) this.questions.delete(key);
  }
}

function placeIn(thread: string, at: number, emit: Emit): Place {
  return { at, thread, emit: thread ? (event) => emit({ ...event, thread }) : emit };
}
