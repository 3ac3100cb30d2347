// Gives each transcript's events to its threads, and ends the threads of what the run has let go of.
import { type Activity, addThread, applyEvent, type Counted, endTurn, type Thread } from '../activity/activity';
import type { SubagentCall } from '../model/account';
import { NO_SLOT, type Span } from '../model/timeline';
import { addTokens, totalTokens, type Usage } from '../model/tokens';
import type { Departure, Happening } from './observation';

interface Conversation {
  threads: Map<string, Thread>;
  subagent: string | null;
  lastEventAt: number;
}

export interface Conversations {
  bySlot: Map<number, Conversation>;
  /** By scope: the thread that holds a harness's word on itself, and the usage that has been counted. */
  statuses: Map<string, Thread>;
  counted: Map<string, Counted>;
  /** Parents' words that their subagents have ended, until all else has been read. */
  subagentEnds: { id: string; at: number }[];
  finished: SubagentCall[];
  /** The last harness to go left a turn open, and none has begun since. */
  cutShort: boolean;
}

/** Where events are folded. */
export interface Fold {
  activity: Activity;
  conversations: Conversations;
  /** Called with the time of each event before it is folded in. */
  beforeEvent(at: number): void;
  onSpan(span: Span, slot: number): void;
}

const SUBAGENTS_KEPT = 30;
const USAGE_IDS_KEPT = 100;

export function newConversations(finished: SubagentCall[]): Conversations {
  return { bySlot: new Map(), statuses: new Map(), counted: new Map(), subagentEnds: [], finished, cutShort: false };
}

export function hasOpenTurn({ bySlot }: Conversations, slot: number): boolean {
  for (const thread of bySlot.get(slot)?.threads.values() ?? []) if (thread.turn) return true;
  return false;
}

export function takeEvents(
  fold: Fold,
  { slot, session, scope, subagent, events }: Happening & { type: 'events' },
): void {
  const { activity, conversations } = fold;
  const conversation = conversations.bySlot.get(slot) ?? {
    threads: new Map<string, Thread>(),
    subagent,
    lastEventAt: 0,
  };
  const counted = conversations.counted.get(scope) ?? (new Map() as Counted);
  const onSpan = spanSink(fold, slot);
  conversations.bySlot.set(slot, conversation);
  conversations.counted.set(scope, counted);
  for (const event of events) {
    fold.beforeEvent(event.at);
    if (event.type === 'turn-start') conversations.cutShort = false;
    if (event.type === 'subagent-end') conversations.subagentEnds.push(event);
    conversation.lastEventAt = Math.max(conversation.lastEventAt, event.at);
    let thread = conversation.threads.get(event.thread ?? '');
    if (!thread) conversation.threads.set(event.thread ?? '', (thread = addThread(activity, session, counted)));
    applyEvent(activity, thread, event, onSpan);
  }
}

/** The harness's own word outranks its transcript, unless the transcript is newer. */
export function takeStatus(fold: Fold, { scope, slot, event, fresh, startedAt }: Happening & { type: 'status' }): void {
  const { activity, conversations } = fold;
  const onSpan = spanSink(fold, NO_SLOT);
  const own = conversations.statuses.get(scope) ?? addThread(activity);
  conversations.statuses.set(scope, own);
  if (event.type === 'turn-end') own.background = event.background === true;
  fold.beforeEvent(event.at);
  if (fresh && (event.type !== 'turn-end' || own.needsYou)) {
    applyEvent(activity, own, { ...event, at: Math.max(event.at, startedAt) }, onSpan);
  }
  const main = slot !== null && hasOpenTurn(conversations, slot) ? conversations.bySlot.get(slot) : undefined;
  if (event.type !== 'turn-end' || !main || event.at < main.lastEventAt) return;
  for (const thread of main.threads.values()) applyEvent(activity, thread, event, onSpan);
}

/** A subagent's own last rows give its true end, so its parent's word is taken only after them. */
export function endSubagents(fold: Fold): void {
  const { activity, conversations } = fold;
  for (const { id, at } of conversations.subagentEnds.splice(0)) {
    const conversation = [...conversations.bySlot.values()].find(({ subagent }) => subagent === id);
    for (const thread of conversation?.threads.values() ?? []) {
      if (thread.subagent !== null && thread.lastProgress <= at) endTurn(activity, thread, at, spanSink(fold, NO_SLOT));
    }
  }
}

export function takeDeparture(fold: Fold, { at, slots, harness, forget }: Departure): void {
  const { activity, conversations } = fold;
  const drop = (thread: Thread, slot: number) => {
    endTurn(activity, thread, at, spanSink(fold, slot));
    activity.threads.delete(thread);
  };
  if (harness?.leading && slots.length > 0) {
    conversations.cutShort = harness.last !== null && hasOpenTurn(conversations, harness.last);
  }
  for (const slot of slots) {
    for (const thread of conversations.bySlot.get(slot)?.threads.values() ?? []) drop(thread, slot);
    conversations.bySlot.delete(slot);
  }
  const own = harness && conversations.statuses.get(harness.scope);
  if (own && conversations.statuses.delete(harness.scope)) drop(own, NO_SLOT);
  if (forget !== undefined) conversations.counted.delete(forget);
}

/** Rows of the events format that stand for all that one transcript has said: its usage, and what it has open. */
export function standIns(
  { activity, conversations }: Pick<Fold, 'activity' | 'conversations'>,
  slot: number,
  session: number,
): Record<string, unknown>[] {
  const { turn, request, tools, needsYou, counted } = conversations.bySlot.get(slot)?.threads.get('') ?? {};
  const at = Math.max(activity.lastUsage, 0);
  const lines = [...activity.usage.values()].filter((line) => line.session === session);
  // The latest ids may yet be repeated.
  const latest = [...(counted ?? [])].slice(-USAGE_IDS_KEPT).filter(([, { line }]) => lines.includes(line));
  const rest = (line: Usage) =>
    addTokens(line.tokens, totalTokens(latest.flatMap(([, each]) => (each.line === line ? each : []))), -1);
  const rows = [
    ...lines.map((line) => ({ type: 'usage', at, model: line.model, ...rest(line) })),
    ...latest.map(([id, { line, tokens }]) => ({ type: 'usage', at, id, model: line.model, ...tokens })),
    // The account has the failure too, but without this row the turn's end below would mend it.
    activity.failure && { type: 'failure', ...activity.failure },
    turn ? { type: 'turn-start', at: turn.since, human: turn.human } : null,
    request ? { type: 'request-start', at: request.since } : null,
    ...[...(tools ?? [])].map(([id, { name, since }]) => ({ type: 'tool-start', at: since, id, name })),
    needsYou ? { type: 'needs-you', at: needsYou.since } : null,
    turn || activity.lastTurnEnd < activity.startedAt ? null : { type: 'turn-end', at: activity.lastTurnEnd },
  ];
  return rows.filter((row) => row !== null);
}

function spanSink(fold: Fold, slot: number) {
  return (span: Span) => {
    fold.onSpan(span, slot);
    const { finished } = fold.conversations;
    const { kind, name, start: since, end: until } = span;
    // A restarted monitor meets the calls of an open session again.
    if (kind !== 'subagent' || finished.some((call) => call.since === since && call.name === name)) return;
    finished.splice(finished.findLastIndex((call) => (call.until ?? 0) <= until) + 1, 0, { name, since, until });
    if (finished.length > SUBAGENTS_KEPT) finished.shift();
  };
}
