// Claude Code's transcript rows as events.
import * as z from 'zod/mini';
import type { Emit } from '../../core/model/events';
import { readJson } from '../../system/files';
import type { Format, Reading, RowReader } from '../adapter';
import { failureOf } from '../failures';
import { count, maybeNumber, parseRow, readWith, timeOf, typedRow } from '../rows';
import { claude } from './descriptor';
import { billedSchema, UsageReader } from './usage';

const text = z.optional(z.string());
const flag = z.optional(z.boolean());
const timestamp = z.nullish(z.string());

const blockSchema = z.object({
  type: z.string(),
  text: z.nullish(z.string()),
  id: text,
  name: text,
  input: z.optional(z.unknown()),
  tool_use_id: text,
  content: z.optional(z.unknown()),
  is_error: z.nullish(z.boolean()),
});
const content = z.union([z.array(blockSchema), z.string()]);

const userSchema = z.object({
  timestamp,
  message: z.object({ content }),
  isSidechain: flag,
  isMeta: flag,
  isCompactSummary: flag,
  origin: z.nullish(z.object({ kind: text })),
  toolUseResult: z.optional(z.unknown()),
});
const agentResultSchema = z.object({ agentId: z.string(), isAsync: flag });

const assistantSchema = z.object({
  timestamp,
  message: z.object({
    ...billedSchema.shape,
    content,
    stop_reason: z.nullish(z.string()),
  }),
  isSidechain: flag,
  isApiErrorMessage: flag,
  attributionAgent: text,
});
/** Read only from a row that is an error. */
const errorSchema = z.object({
  apiErrorStatus: maybeNumber,
  error: z.optional(z.unknown()),
  apiError: z.optional(z.unknown()),
  quotaLimits: z.catch(z.nullish(z.object({ resetsAt: maybeNumber })), null),
});

const systemSchema = z.object({
  timestamp,
  subtype: text,
  retryInMs: count,
  compactMetadata: z.catch(z.nullish(z.object({ trigger: text })), null),
});
const requestSchema = z.object({ timestamp, querySource: text });
const callSchema = z.object({ timestamp, toolUseId: z.string(), name: z.string(), input: z.optional(z.unknown()) });
const queueSchema = z.object({ timestamp, content: z.catch(z.string(), '') });

const ownRowSchema = z.union([
  z.object({ type: z.enum(['user', 'assistant']), message: z.object({}) }),
  z.object({ type: z.string(), sessionId: z.string() }),
]);
const metaSchema = z.object({ agentType: z.string() });

const HOUSEKEEPING = new Set([
  ...['agent-name', 'ai-title', 'api-request-blob', 'api-request-route', 'api-request-shape', 'atis-latch'],
  ...['attachment', 'custom-title', 'file-history-snapshot', 'last-prompt', 'mode', 'permission-mode'],
  ...['continued-in', 'progress', 'summary', 'tools-used'],
]);
const QUESTIONS: Partial<Record<string, string>> = { AskUserQuestion: 'a question', ExitPlanMode: 'a plan to approve' };
/** In place of a model's name, on a reply that Claude Code wrote itself. */
const OWN_WORDS = '<synthetic>';
const TURN_GOES_ON = new Set(['tool_use', 'pause_turn', 'max_tokens']);

export const claudeTranscript: Format = {
  name: 'claude',
  recognises: (row) => ownRowSchema.safeParse(row).success,
  createReader: (path) => new TranscriptReader(path),
};

class TranscriptReader implements RowReader {
  /** Whether this is a subagent's file. Older versions also put subagents' rows in the parent's. */
  private subagent: boolean | undefined;
  private named = false;
  private lastCallAt = 0;
  private readonly open = new Set<string>();
  private readonly questions = new Map<string, string>();
  /** A slash command opens no turn, but if one follows, a person prompted it. */
  private commandGiven = false;
  /** The last message was an error. After a stream that was cut, Claude Code goes on by itself. */
  private erred = false;
  /** The id of the last message that ended a turn with words. */
  private answered: string | undefined;

  private readonly usage: UsageReader;

  constructor(private readonly path: string) {
    this.usage = new UsageReader(path);
  }

  read(row: unknown, emit: Emit, now: number): Reading {
    const type = parseRow(typedRow, row).data?.type;
    switch (type) {
      case 'user':
        return readWith(userSchema, row, (user) => this.user(user, timeOf(user.timestamp, now), emit));
      case 'assistant':
        return readWith(assistantSchema, row, (reply) =>
          this.assistant(reply, row, timeOf(reply.timestamp, now), emit),
        );
      case 'system':
        return readWith(systemSchema, row, (note) => this.system(note, timeOf(note.timestamp, now), emit));
      case 'api-request':
        return readWith(requestSchema, row, ({ timestamp, querySource = 'sdk' }) => {
          if (!/^(sdk|repl_main_thread|agent:)/.test(querySource)) return;
          if (this.erred) emit({ type: 'turn-resume', at: timeOf(timestamp, now) });
          this.erred = false;
          this.answerCommand(timeOf(timestamp, now), emit);
          emit({ type: 'request-start', at: timeOf(timestamp, now) });
        });
      case 'call-started':
        return readWith(callSchema, row, (call) => {
          const at = timeOf(call.timestamp, now);
          if (this.open.has(call.toolUseId)) emit({ type: 'tool-approved', id: call.toolUseId, at });
          this.startTool(call.toolUseId, call, at, emit);
        });
      case 'cost-state':
        this.usage.totals(row, emit);
        return 'ignored';
      case 'queue-operation':
        readWith(queueSchema, row, (queued) => endNotifiedTask(queued.content, timeOf(queued.timestamp, now), emit));
        return 'ignored';
      default:
        return type !== undefined && HOUSEKEEPING.has(type) ? 'ignored' : 'unknown';
    }
  }

  /** Notes whose file this is, and says whether the row is a subagent's in its parent's file. */
  private isAside(isSidechain: boolean | undefined, at: number, emit: Emit): boolean {
    if (this.subagent === undefined && isSidechain) {
      const meta = readJson(this.path.replace(/jsonl$/, 'meta.json'), metaSchema);
      this.named = meta !== null;
      emit({ type: 'subagent', name: meta?.agentType ?? 'subagent', at });
    }
    this.subagent ??= isSidechain === true;
    return isSidechain === true && !this.subagent;
  }

  private user(row: z.infer<typeof userSchema>, at: number, emit: Emit): void {
    if (this.isAside(row.isSidechain, at, emit) || row.isCompactSummary) return emit({ type: 'progress', at });
    const { content } = row.message;
    const words = wordsOf(content);
    this.erred &&= row.isMeta === true;
    const results = typeof content === 'string' ? [] : content.filter((block) => block.type === 'tool_result');
    for (const { tool_use_id: id = '', content: output, is_error } of results) {
      this.open.delete(id);
      this.questions.delete(id);
      emit({ type: 'tool-end', id, output, error: is_error === true, at });
    }
    if (words.startsWith('[Request interrupted')) return this.endTurn({ at }, emit);
    if (results.length > 0) return this.afterResults(row.toolUseResult, at, emit);
    if (/^<(local-command-std|bash-std)/.test(words)) return this.endTurn({ at, byUser: true }, emit);
    if (/^<command-(name|message)>/.test(words)) this.commandGiven = true;
    // Older versions do not mark a hook's words as their own.
    else if (
      !row.isMeta &&
      !words.startsWith('Stop hook feedback:') &&
      !/^<(bash-input|local-command-caveat)>/.test(words)
    ) {
      const notified = endNotifiedTask(words, at, emit) || (row.origin?.kind ?? 'human') !== 'human';
      this.commandGiven = false;
      if (at >= this.lastCallAt) this.open.clear();
      this.questions.clear();
      emit({ type: 'turn-start', human: !notified && !this.subagent, news: notified, at });
      if (this.open.size === 0) emit({ type: 'request-start', at });
    }
  }

  private afterResults(result: unknown, at: number, emit: Emit): void {
    const agent =
      typeof result === 'object' && result && 'agentId' in result && agentResultSchema.safeParse(result).data;
    if (agent && !agent.isAsync) emit({ type: 'subagent-end', id: agent.agentId, at });
    if (this.open.size === 0) emit({ type: 'request-start', at });
    this.ask(at, emit);
  }

  private assistant(row: z.infer<typeof assistantSchema>, whole: unknown, at: number, emit: Emit): void {
    const { model, content, stop_reason: stop } = row.message;
    const aside = this.isAside(row.isSidechain, at, emit);
    this.usage.message(row.message, at, emit);
    if (aside) return emit({ type: 'progress', at });
    if (this.subagent && !this.named && row.attributionAgent)
      emit({ type: 'subagent', name: row.attributionAgent, at });
    this.answerCommand(at, emit);
    const calls = typeof content === 'string' ? [] : content.filter((block) => block.type === 'tool_use');
    for (const { id = '', name = 'tool', input } of calls) this.startTool(id, { name, input }, at, emit);
    if (calls.length > 0) return;
    this.erred = row.isApiErrorMessage === true;
    if (this.erred) {
      const { error, apiError, apiErrorStatus: status, quotaLimits } = errorSchema.safeParse(whole).data ?? {};
      emit(failureOf(at, [error, apiError, wordsOf(content)], { status, resetsAt: quotaLimits?.resetsAt }));
      return this.endTurn({ at }, emit);
    }
    if (stop && !TURN_GOES_ON.has(stop)) {
      if (model !== OWN_WORDS) this.answer(row.message, at, emit);
      return this.endTurn({ at }, emit);
    }
    // With no stop reason, the message is still streaming.
    emit({ type: stop ? 'request-end' : 'progress', at });
    this.ask(at, emit);
  }

  /** A message has a row for each block, and its words count once. */
  private answer({ id, content }: z.infer<typeof assistantSchema>['message'], at: number, emit: Emit): void {
    const speaks = typeof content === 'string' || content.length === 0 || content.some(({ type }) => type === 'text');
    const fresh = speaks && (id === undefined || id !== this.answered);
    if (fresh) this.answered = id;
    emit({ type: 'answer', text: fresh ? wordsOf(content) : undefined, at });
  }

  private system({ subtype, retryInMs, compactMetadata }: z.infer<typeof systemSchema>, at: number, emit: Emit): void {
    if (subtype === 'turn_duration') this.endTurn({ at }, emit);
    else if (subtype === 'local_command') this.endTurn({ at, byUser: true }, emit);
    else if (subtype === 'api_error') emit({ type: 'retry', inMs: retryInMs, at });
    else if (subtype === 'compact_boundary') {
      this.usage.noteCompaction(at);
      emit({ type: compactMetadata?.trigger === 'manual' ? 'progress' : 'compaction', at });
    }
  }

  private startTool(id: string, { name, input }: { name: string; input?: unknown }, at: number, emit: Emit): void {
    this.open.add(id);
    this.lastCallAt = at;
    const question = Object.hasOwn(QUESTIONS, name) && QUESTIONS[name];
    if (question) this.questions.set(id, question);
    const delegates = name === 'Agent' || name === 'Task';
    if (delegates) this.usage.noteSubagent();
    emit({ type: 'tool-start', id, name, input, delegates, waits: claude.waitingTools?.test(name), at });
    this.ask(at, emit);
  }

  /** Progress ends a wait, so a question that is still open is asked again after it. */
  private ask(at: number, emit: Emit): void {
    for (const reason of this.questions.values()) emit({ type: 'needs-you', reason, at });
  }

  private answerCommand(at: number, emit: Emit): void {
    if (this.commandGiven) emit({ type: 'turn-start', human: true, at });
    this.commandGiven = false;
  }

  private endTurn({ at, byUser }: { at: number; byUser?: boolean }, emit: Emit): void {
    // A command typed while tools run does not interrupt them.
    if (byUser && this.open.size > 0) return;
    this.open.clear();
    this.questions.clear();
    emit({ type: 'turn-end', at, byUser });
  }
}

function wordsOf(blocks: z.infer<typeof content>): string {
  return typeof blocks === 'string' ? blocks : (blocks.find((block) => block.type === 'text')?.text ?? '');
}

/** Says whether the text is a background task's notification, which no person wrote. */
function endNotifiedTask(words: string, at: number, emit: Emit): boolean {
  if (!words.startsWith('<task-notification>')) return false;
  const id = /<task-id>([\w-]+)/.exec(words)?.[1];
  if (id) emit({ type: 'subagent-end', id, at });
  return true;
}
