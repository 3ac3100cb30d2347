// Turns the rulings on a run's limits into orders for its controller, and notes each in the timeline.
import type { Activity, Lingering, ToolCall } from '../activity/activity';
import { findWait, type Signs } from '../activity/signs';
import { findRelayed, isStreamKnown, SMALL_SHARE, type Stream } from '../activity/stream';
import type { Moment } from '../model/deadline';
import type { Intervention, Note } from '../model/facts';
import { describeLimit, judgedLimits, STREAM_LIMITS } from '../model/limits';
import type { Order } from '../model/orders';
import { identityOf } from '../model/identity';
import type { RunRecord } from '../model/record';
import type { Span } from '../model/timeline';
import type { Finding } from './alerts';
import type { Happening, Machine } from './observation';
import { BIRTH_STEP, type ProcessTrack, startedApartBetween, startedApartSince } from './processes';
import { ruleOnLimits, ruleOnStream } from './rulings';
import { findUnraisable } from './stop-on';

export interface Enforcement {
  deferrals: Map<string, Span>;
  /** When each call's processes were stopped, on the elapsed clock. */
  timedOut: WeakMap<ToolCall | Lingering, number>;
  /** Since the last progress. `sent` is the size of the request that was last reset. */
  resets: { count: number; progress: number; sent: number; exhausted: boolean };
}

interface Subject {
  activity: Activity;
  signs: Signs;
  stream: Stream;
  processes: ProcessTrack;
  enforcement: Enforcement;
}

export interface Enforced {
  orders: Order[];
  spans: Span[];
  /** The alerts for limits that have expired and may not act. */
  findings: Finding[];
}

/** After this many resets in a row with no progress, a provider that is merely quiet is left to answer. */
const MOST_RESETS = 2;
/** A stop or a reset rests on a look at the connection that is no older than this. */
const FRESH_LOOK = 500;
/** A tool's process can be a little older than the row of its call. */
const CALL_SLACK = 100;
/** A tool's grace, and a moment for the harness to notice. */
const TOOL_STOP_TAKES = 5000;

export function newEnforcement(): Enforcement {
  return {
    deferrals: new Map(),
    timedOut: new WeakMap(),
    resets: { count: 0, progress: 0, sent: 0, exhausted: false },
  };
}

/** An order that is lost is given again at the next sample, since its limit has still expired. */
export function enforce(subject: Subject, record: RunRecord, machine: Machine, now: Moment): Enforced {
  const { activity, signs, stream } = subject;
  const { limits, afterTurn } = record;
  const acting = record.phase === 'held' && !record.stopping && (!record.end || signs.transcript === 'read');
  const streamKnown = isStreamKnown(stream, FRESH_LOOK, now.wall);
  const { spentInside, connected } = machine;
  const rulings = acting
    ? ruleOnLimits({ activity, signs, limits, afterTurn, spentInside, streamKnown, now: now.wall })
    : [];
  const enforced: Enforced = { orders: [], spans: [], findings: [] };
  stream.awaited = rulings.some(({ action }) => action === 'look');
  for (const ruling of connected ? rulings : []) {
    if (ruling.action === 'stop')
      enforced.orders.push({ kind: 'stop', reason: ruling.reason, limit: ruling.limit, now: false });
    if ('call' in ruling) timeOutTool(subject, ruling, limits.toolTimeout ?? 0, now, enforced);
  }
  const deferred = rulings.flatMap((ruling) => (ruling.action === 'defer' ? ruling.by : []));
  enforced.spans.push(...noteDeferrals(subject.enforcement, deferred, now.wall));
  if (!acting) return enforced;
  if (connected) enforced.orders.push(...mendStream(subject, record, now.wall));
  if (subject.enforcement.resets.exhausted) {
    enforced.findings.push({ kind: 'silent-stream', fact: { is: 'resets-exhausted', resets: MOST_RESETS } });
  }
  return enforced;
}

/** Takes the controller's answer to a reset, and gives its span if it was made. */
export function takeReset(
  { enforcement, stream }: Subject,
  { at, done, cause }: Happening & { type: 'reset' },
): Span[] {
  stream.reading = null;
  if (!done && cause.limit !== null) enforcement.resets.count = Math.max(0, enforcement.resets.count - 1);
  return done ? [{ kind: 'reset', name: '', fact: cause, start: at, end: at }] : [];
}

/** Says which limits cannot be measured just now. */
export function findUnmeasured({ limits }: RunRecord, signs: Signs): Note[] {
  const { transcript, beats } = signs;
  const measurable = ['idleTimeout', 'maxTurnDuration', ...(beats ? ['exitAfterInactivity', 'maxTokens'] : [])];
  const silent = transcript === 'silent';
  const unmeasured: string[] = judgedLimits(limits).filter(
    (name) => name !== 'stopOn' && (silent ? !measurable.includes(name) : transcript === 'unreadable'),
  );
  const unraisable = findUnraisable(limits, signs);
  if (unraisable.length > 0) unmeasured.push(describeLimit('stopOn', unraisable));
  return unmeasured.length > 0 ? [{ is: 'unmeasured', limits: unmeasured, silent }] : [];
}

/** Gives the deferrals that are over. */
function noteDeferrals({ deferrals }: Enforcement, facts: Intervention[], now: number): Span[] {
  const standing = new Map(facts.map((fact) => [JSON.stringify(fact), fact]));
  const over: Span[] = [];
  for (const [key, span] of deferrals) {
    span.end = now;
    if (!standing.delete(key) && deferrals.delete(key)) over.push(span);
  }
  for (const [key, fact] of standing) deferrals.set(key, { kind: 'deferral', name: '', fact, start: now, end: now });
  return over;
}

function timeOutTool(
  { activity, processes, enforcement: { timedOut } }: Subject,
  { call, action }: { call: ToolCall | Lingering; action: 'stop-tool' | 'overlap' },
  limit: number,
  now: Moment,
  enforced: Enforced,
): void {
  const stoppedAt = timedOut.get(call);
  if (now.elapsed - (stoppedAt ?? -Infinity) < TOOL_STOP_TAKES) return;
  const since = Math.max(call.since - CALL_SLACK, Math.min(call.since, activity.lastToolEnd));
  const bornAt = (at: number) => at - now.wall + now.elapsed;
  const own =
    'until' in call
      ? startedApartBetween(processes, bornAt(call.since - BIRTH_STEP), bornAt(call.until - BIRTH_STEP))
      : startedApartSince(processes, bornAt(since - BIRTH_STEP), bornAt(call.since + BIRTH_STEP));
  // Its command has ended. A daemon that it started is no more overdue than any finished call's.
  if ('until' in call && !own.some(({ pid }) => processes.attached.has(pid)))
    return void activity.lingering.splice(activity.lingering.indexOf(call), 1);
  const found = action === 'overlap' ? [] : own;
  if (found.length === 0) {
    const because = action === 'overlap' ? 'overlaps' : stoppedAt === undefined ? 'no-process' : 'unheeded';
    enforced.findings.push({ kind: 'quiet-tool', fact: { is: 'tool-overdue', tool: call.name, limit, because } });
    return;
  }
  timedOut.set(call, now.elapsed);
  enforced.orders.push({ kind: 'stop-tool', processes: found.map(identityOf) });
  const fact = { is: 'tool-stopped', tool: call.name, value: limit } as const;
  enforced.spans.push({ kind: 'tool-timeout', name: '', fact, start: now.wall, end: now.wall });
}

function mendStream(
  { activity, signs, stream, enforcement }: Subject,
  { relay, limits }: RunRecord,
  now: number,
): Order[] {
  const relayed = relay ? findRelayed(stream, activity) : null;
  if (activity.lastProgress > enforcement.resets.progress) {
    enforcement.resets = { count: 0, progress: activity.lastProgress, sent: 0, exhausted: false };
  }
  const { resets } = enforcement;
  const able = signs.transcript === 'read' && !signs.stopped && !findWait(activity, signs, now);
  if (!relayed || !able || !STREAM_LIMITS.some((name) => name in limits)) return [];
  const limit = ruleOnStream(activity, limits, relayed.carriers, relayed.at);
  const { port, sent = 0 } = relayed.carriers[0] ?? {};
  // A harness can announce a request long before it sends it. What was reset meanwhile was a side request's idle socket.
  if (resets.sent < sent * SMALL_SHARE) resets.count = 0;
  if (resets.count >= MOST_RESETS) resets.exhausted = limit !== null;
  if (resets.count >= MOST_RESETS || !limit || port === undefined || now - relayed.at > FRESH_LOOK) return [];
  resets.count++;
  resets.sent = sent;
  stream.reading = null;
  return [{ kind: 'reset', port, limit }];
}
