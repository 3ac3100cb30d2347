// What a run's transcripts say that it is doing. Events are folded into the state in place, since a replay folds millions.
import { addPause, type Paused } from './active-time';
import { type Echoes, forgetEchoes, noteCompaction, noteWords } from './echoes';
import { MINUTE } from '../model/duration';
import type { Event } from '../model/events';
import type { Failure } from '../model/failure';
import { newRepeats, noteCall, type Repeats } from './repeats';
import { plainText } from '../model/text';
import type { Span } from '../model/timeline';
import { addTokens, NO_TOKENS, type Tokens, totalTokens, type Usage } from '../model/tokens';

export interface ToolCall {
  name: string;
  input: unknown;
  since: number;
  /** It runs a subagent, whose own thread tells how it is going. */
  delegates: boolean;
  /** It only asks how other work is going. */
  waits: boolean;
}

/** A call that has returned while its command runs on. */
export interface Lingering {
  name: string;
  since: number;
  until: number;
  /** Another call was open beside it. */
  overlapped: boolean;
  /** It asked for the background, so it is never overdue. */
  meant: boolean;
}

interface Turn {
  since: number;
  human: boolean;
}

/** One conversation: a session's or a subagent's. */
export interface Thread {
  /** The subagent's name, or null for a main thread. */
  subagent: string | null;
  turn: Turn | null;
  lastTurn: (Turn & { until: number }) | null;
  /** `since` is the latest attempt, `opened` the first. */
  request: { since: number; opened: number } | null;
  tools: Map<string, ToolCall>;
  retry: { since: number; until: number } | null;
  needsYou: { since: number; reason: string } | null;
  lastProgress: number;
  /** The harness says that work goes on outside any turn. */
  background: boolean;
  repeats: Repeats;
  echoes: Echoes;
  /** Its session's key. */
  session: number;
  counted: Counted;
}

/** The usage already counted, by id, with the line that it went to. Threads that can repeat each other's rows share one. */
export type Counted = Map<string, { tokens: Tokens; line: Usage }>;

export interface Activity extends Paused {
  startedAt: number;
  threads: Set<Thread>;
  lastLife: number;
  lastProgress: number;
  lastSubagentProgress: number;
  lastUsage: number;
  lastToolEnd: number;
  /** The latest. */
  lingering: Lingering[];
  /** When the last turn that a person prompted ended, or the start. */
  attendedUntil: number;
  /** When a main thread last ended a turn. */
  lastTurnEnd: number;
  /** When a main thread last made a request whose failure only the exit code would tell. */
  lastExitTells: number;
  /** When the model last answered a main thread, in words or with a call. */
  lastAnswer: number;
  /** What ended a main thread's turn, if the model has not answered since. */
  failure: Failure | null;
  /** While there is a failure, when a second turn failed with no answer since the first, or Infinity. */
  failedAgainAt: number;
  /** Since the last progress. */
  retries: number;
  longestBackoff: number;
  /** By session and model. `tokens` is their sum. */
  usage: Map<string, Usage>;
  tokens: Tokens;
}

export type SpanSink = (span: Span) => void;

const MAX_OPEN_TOOLS = 1000;
/** A turn that begins this long after the last is on a schedule, and may well have the same calls and answer. */
const SCHEDULED_AFTER = 5 * MINUTE;
const MAX_LINGERING = 100;
/** Past this many pairs of session and model, a new model's usage is kept without its name. */
const MAX_USAGE_LINES = 50_000;

export function newActivity(startedAt: number, usage: Usage[] = []): Activity {
  return {
    startedAt,
    threads: new Set(),
    lastLife: startedAt,
    lastProgress: startedAt,
    lastSubagentProgress: -Infinity,
    lastUsage: -Infinity,
    lastToolEnd: -Infinity,
    lingering: [],
    attendedUntil: startedAt,
    lastTurnEnd: -Infinity,
    lastExitTells: -Infinity,
    lastAnswer: -Infinity,
    failure: null,
    failedAgainAt: Infinity,
    retries: 0,
    longestBackoff: 0,
    usage: new Map(usage.map((line) => [usageKey(line.session, line.model), line])),
    tokens: totalTokens(usage),
    pauses: [],
  };
}

export function addThread(activity: Activity, session = 0, counted: Counted = new Map()): Thread {
  const thread: Thread = {
    subagent: null,
    turn: null,
    lastTurn: null,
    request: null,
    tools: new Map(),
    retry: null,
    needsYou: null,
    lastProgress: -Infinity,
    background: false,
    repeats: newRepeats(),
    echoes: { answers: null, compactions: null },
    session,
    counted,
  };
  activity.threads.add(thread);
  return thread;
}

/** Folds one event in. `onSpan` is given each span that the event closes. */
export function applyEvent(activity: Activity, thread: Thread, event: Event, onSpan?: SpanSink): void {
  const { at } = event;
  if (at > activity.lastLife) activity.lastLife = at;
  switch (event.type) {
    case 'turn-start':
      // A prompt's row can be written after those of the request and tools that it led to.
      if (!thread.turn || thread.turn.since <= at) endTurn(activity, thread, at, onSpan);
      thread.turn = { since: at, human: event.human && thread.subagent === null };
      if (event.human || event.news || at - (thread.lastTurn?.until ?? at) >= SCHEDULED_AFTER) restartCounts(thread);
      break;
    case 'turn-resume':
      if (!thread.turn && activity.failure?.at === thread.lastTurn?.until) activity.failure = null;
      thread.turn ??= thread.lastTurn;
      break;
    case 'turn-end':
      endTurn(activity, thread, at, onSpan);
      break;
    case 'failure':
      if (thread.subagent === null) {
        // One failure can be written twice, and only the first row finds the turn open.
        if (!activity.failure) activity.failedAgainAt = Infinity;
        else if (thread.turn && at > activity.failure.at) activity.failedAgainAt = Math.min(at, activity.failedAgainAt);
        noteFailure(activity, event);
      }
      endTurn(activity, thread, at, onSpan);
      break;
    case 'news':
      return restartCounts(thread);
    case 'steered':
      restartCounts(thread);
      if (thread.subagent === null) activity.attendedUntil = Math.max(at, activity.attendedUntil);
      return;
    case 'compaction':
      noteCompaction(thread.echoes, at);
      break;
    case 'answer':
      if (event.text !== undefined) noteWords(thread.echoes, event.text, at);
      return noteAnswer(activity, thread, at);
    case 'request-start':
      if (event.exitTells && thread.subagent === null) activity.lastExitTells = at;
      if (!thread.turn) applyEvent(activity, thread, { type: 'turn-start', human: false, at }, onSpan);
      endRetry(thread, at, onSpan);
      thread.request = { since: Math.max(at, thread.request?.since ?? at), opened: thread.request?.opened ?? at };
      return;
    case 'request-end':
      noteAnswer(activity, thread, at);
      endRequest(thread, at, onSpan);
      break;
    case 'tool-start':
      thread.turn ??= { since: at, human: false };
      endRequest(thread, at, onSpan);
      noteAnswer(activity, thread, at);
      forgetEchoes(thread.echoes);
      startTool(thread, event);
      break;
    case 'tool-end': {
      const call = thread.tools.get(event.id);
      if (call) noteCall(thread.repeats, call, event, at);
      if (call && event.runsOn) noteLingering(activity, call, at, event.meant ?? false);
      endTool(activity, thread, event.id, at, event.error, onSpan);
      break;
    }
    case 'tool-approved': {
      const call = thread.tools.get(event.id);
      if (call) call.since = Math.max(call.since, at);
      break;
    }
    case 'progress':
      break;
    case 'usage':
      return countUsage(activity, thread, event);
    case 'retry':
      endRequest(thread, at, onSpan);
      endRetry(thread, at, onSpan);
      thread.retry = { since: at, until: at + event.inMs };
      activity.retries++;
      activity.longestBackoff = Math.max(activity.longestBackoff, event.inMs);
      return;
    case 'needs-you':
      thread.needsYou = { since: thread.needsYou?.since ?? at, reason: plainText(event.reason, 80) };
      return;
    case 'subagent':
      thread.subagent = plainText(event.name, 80);
      return;
    case 'line-skipped':
      return closeSkippedTools(activity, thread, event, onSpan);
    case 'heartbeat':
    case 'subagent-end':
      return;
  }
  noteProgress(activity, at);
  if (at > thread.lastProgress) thread.lastProgress = at;
  if (thread.subagent !== null) activity.lastSubagentProgress = Math.max(at, activity.lastSubagentProgress);
  endRetry(thread, at, onSpan);
  endWait(activity, thread, at, onSpan);
}

function restartCounts(thread: Thread): void {
  thread.repeats = newRepeats();
  forgetEchoes(thread.echoes);
}

export function noteProgress(activity: Activity, at: number): void {
  if (at > activity.lastProgress) activity.lastProgress = at;
  if (at > activity.lastLife) activity.lastLife = at;
  activity.retries = 0;
  activity.longestBackoff = 0;
}

/** Transcripts are read one after another, and again after a restart, so only their times tell which came last. */
export function noteFailure(activity: Activity, { kind, status, resetsAt, at }: Failure): void {
  if (at >= Math.max(activity.lastAnswer, activity.failure?.at ?? at))
    activity.failure = { kind, status, resetsAt, at };
}

function noteAnswer(activity: Activity, thread: Thread, at: number): void {
  if (thread.subagent !== null) return;
  if (at > activity.lastAnswer) activity.lastAnswer = at;
  if (activity.failure && at >= activity.failure.at) activity.failure = null;
}

/** Closes all that is open in a thread. By itself this is no progress: the harness may simply be gone. */
export function endTurn(activity: Activity, thread: Thread, at: number, onSpan?: SpanSink): void {
  endRequest(thread, at, onSpan);
  endRetry(thread, at, onSpan);
  endWait(activity, thread, at, onSpan);
  for (const id of thread.tools.keys()) endTool(activity, thread, id, at, true, onSpan);
  const { turn } = thread;
  if (!turn) return;
  thread.turn = null;
  thread.lastTurn = { since: turn.since, human: turn.human, until: Math.max(at, turn.since) };
  if (turn.human) activity.attendedUntil = Math.max(at, activity.attendedUntil);
  if (thread.subagent === null) activity.lastTurnEnd = Math.max(at, activity.lastTurnEnd);
  else onSpan?.(span('subagent', thread.subagent, turn.since, at));
}

/** The spans that are open at `now`, as if they ended then. */
export function openSpans(thread: Thread, now: number): Span[] {
  const { request, retry, needsYou, subagent, turn } = thread;
  return [
    request && span('model', 'model', request.opened, now),
    retry && span('retry', 'back-off', retry.since, now),
    needsYou && span('needs-you', 'waiting', needsYou.since, now),
    turn && subagent !== null ? span('subagent', subagent, turn.since, now) : null,
    ...[...thread.tools.values()].map((call) => span('tool', call.name, call.since, now)),
  ].filter((open) => open !== null);
}

function span(kind: Span['kind'], name: string, start: number, end: number): Span {
  return { kind, name, start, end: Math.max(start, end) };
}

function endRequest(thread: Thread, at: number, onSpan?: SpanSink): void {
  if (thread.request) onSpan?.(span('model', 'model', thread.request.opened, at));
  thread.request = null;
}

function endRetry(thread: Thread, at: number, onSpan?: SpanSink): void {
  if (thread.retry) onSpan?.(span('retry', 'back-off', thread.retry.since, Math.min(at, thread.retry.until)));
  thread.retry = null;
}

function endWait(activity: Activity, thread: Thread, at: number, onSpan?: SpanSink): void {
  if (!thread.needsYou) return;
  onSpan?.(span('needs-you', 'waiting', thread.needsYou.since, at));
  addPause(activity, thread.needsYou.since, at);
  thread.needsYou = null;
}

function startTool(thread: Thread, event: Event & { type: 'tool-start' }): void {
  const { id, name, input, at, delegates = false, waits = false } = event;
  if (thread.tools.has(id)) return;
  if (thread.tools.size >= MAX_OPEN_TOOLS) thread.tools.delete(thread.tools.keys().next().value ?? '');
  thread.tools.set(id, { name: plainText(name, 80), input, since: at, delegates, waits });
}

function endTool(activity: Activity, thread: Thread, id: string, at: number, error: boolean, onSpan?: SpanSink): void {
  const call = thread.tools.get(id);
  if (!call) return;
  thread.tools.delete(id);
  activity.lastToolEnd = Math.max(at, activity.lastToolEnd);
  onSpan?.({ ...span('tool', call.name, call.since, at), ...(error && { error }) });
}

/** Whether another call has ended since this one began. */
export function overlapsLast({ lastToolEnd }: Activity, { since }: ToolCall): boolean {
  return lastToolEnd > since + 100;
}

function noteLingering(activity: Activity, call: ToolCall, until: number, meant: boolean): void {
  const others = [...activity.threads].some(({ tools }) =>
    [...tools.values()].some((each) => each !== call && !each.delegates),
  );
  const lingering = {
    name: call.name,
    since: call.since,
    until,
    overlapped: others || overlapsLast(activity, call),
    meant,
  };
  if (activity.lingering.push(lingering) > MAX_LINGERING) activity.lingering.shift();
}

/** A line that was not read may have been a tool's result. One too large to read nearly always is. */
function closeSkippedTools(
  activity: Activity,
  thread: Thread,
  event: Event & { type: 'line-skipped' },
  onSpan?: SpanSink,
) {
  const open = [...thread.tools.keys()];
  const named = open.filter((id) => event.head.includes(JSON.stringify(id)));
  const ended = named.length > 0 || !event.oversize ? named : open;
  for (const id of ended) endTool(activity, thread, id, event.at, false, onSpan);
  if (ended.length > 0) noteProgress(activity, event.at);
}

function countUsage(activity: Activity, thread: Thread, { id, model, tokens, at }: Event & { type: 'usage' }): void {
  const earlier = id === undefined ? undefined : thread.counted.get(id);
  if (earlier) {
    const { session, model: before } = earlier.line;
    const carried = activity.usage.get(usageKey(session, before)) !== earlier.line;
    const line = carried ? usageLine(activity, EARLIER_SESSIONS, before) : earlier.line;
    line.tokens = addTokens(line.tokens, earlier.tokens, -1);
    activity.tokens = addTokens(activity.tokens, earlier.tokens, -1);
  }
  const line = usageLine(activity, thread.session, model ?? null);
  line.tokens = addTokens(line.tokens, tokens);
  activity.tokens = addTokens(activity.tokens, tokens);
  if (id !== undefined) thread.counted.set(id, { tokens, line });
  if (at > activity.lastUsage) activity.lastUsage = at;
}

function usageLine(activity: Activity, session: number, model: string | null): Usage {
  const { usage } = activity;
  model &&= plainText(model, 100);
  let line = usage.get(usageKey(session, model));
  if (line) return line;
  if (model !== null && usage.size >= MAX_USAGE_LINES) return usageLine(activity, session, null);
  usage.set(usageKey(session, model), (line = { session, model, tokens: NO_TOKENS }));
  return line;
}

function usageKey(session: number, model: string | null): string {
  return `${session} ${model ?? ''}`;
}

/** The key under which usage is kept that no session would give again. */
const EARLIER_SESSIONS = -1;

/** Sets apart what a session has used so far. */
export function carryUsage(activity: Activity, session: number): void {
  for (const [key, line] of activity.usage) {
    if (line.session !== session) continue;
    const earlier = usageLine(activity, EARLIER_SESSIONS, line.model);
    earlier.tokens = addTokens(earlier.tokens, line.tokens);
    activity.usage.delete(key);
  }
}
