// Turns the verdicts on a run's limits into orders for its controller, and notes each in the timeline.
import type { ToolCall } from '../core/activity';
import type { Finding } from '../core/alerts';
import type { Moment } from '../core/deadline';
import { judgeLimits, judgeStream } from '../core/judge-limits';
import { describeLimit, judgedLimits, LIMITS, STREAM_LIMITS } from '../core/limits';
import { identityOf } from '../core/record';
import { findWait } from '../core/sight';
import { SMALL_SHARE } from '../core/stream';
import type { Span } from '../core/timeline';
import type { Order } from '../protocol/orders';
import type { WatchedRun } from './watched-run';

/** After this many resets in a row with no progress, a provider that is merely quiet is left to answer. */
const MOST_RESETS = 2;
/** A stop or a reset rests on a look at the connection that is no older than this. */
const FRESH_LOOK = 500;
/** A tool's process can be a little older than the record of its call. */
const CALL_SLACK = 100;
/** Start times are cut to hundredths of a second. */
const BIRTH_STEP = 10;

export class Enforcer {
  private readonly deferrals = new Map<string, Span>();
  private readonly timedOut = new WeakSet<ToolCall>();
  private resets = { count: 0, progress: 0, sent: 0, exhausted: false };

  constructor(private readonly run: WatchedRun) {}

  openDeferrals(): Span[] {
    return [...this.deferrals.values()];
  }

  /** Gives the alerts for limits that have expired and may not act. */
  enforce(now: Moment): Finding[] {
    const { record, activity, sight, stream } = this.run;
    const { limits, afterTurn } = record;
    const acting = !record.stopping && !record.released && (!record.end || sight.records === 'read');
    const streamKnown = stream.isKnown(FRESH_LOOK, now.wall);
    const verdicts = acting ? judgeLimits({ activity, sight, limits, afterTurn, streamKnown, now: now.wall }) : [];
    const findings: Finding[] = [];
    const deferred = new Set<string>();
    stream.awaited = verdicts.some(({ action }) => action === 'look');
    for (const verdict of verdicts) {
      if (verdict.action === 'look') continue;
      if (verdict.action === 'stop')
        this.send({ kind: 'stop', reason: verdict.reason, limit: verdict.limit, now: false });
      else if (verdict.action === 'defer') deferred.add(`${verdict.what} deferred by ${verdict.work}`);
      else findings.push(...this.timeOutTool(verdict.call, verdict.action === 'overlap', now));
    }
    this.noteDeferrals(deferred, now.wall);
    return acting ? [...findings, ...this.mendStream(now.wall)] : [];
  }

  /** Says which limits cannot be measured just now. */
  notes(): string[] {
    const { record, sight } = this.run;
    const measurable = ['idleTimeout', 'maxTurnDuration', ...(sight.beats ? ['exitAfterInactivity', 'maxTokens'] : [])];
    const unmeasured = judgedLimits(record.limits).filter((name) =>
      sight.records === 'silent' ? !measurable.includes(name) : sight.records === 'unreadable',
    );
    if (unmeasured.length === 0) return [];
    const why =
      sight.records === 'silent' ? 'the command reports no turns or calls' : "the run's records cannot be read";
    return [
      `${unmeasured.map((name) => LIMITS[name].flag).join(', ')} cannot be measured, and is suspended, while ${why}.`,
    ];
  }

  async reset(port: number, why: string): Promise<boolean> {
    this.run.stream.forget();
    const at = Date.now();
    const done = (await this.run.line.order({ kind: 'reset', port })) === true;
    if (done) this.run.timeline.add({ kind: 'reset', name: why, start: at, end: at });
    return done;
  }

  /** An order that is lost is sent again at the next sample, since its limit has still expired. */
  private send(order: Order): void {
    if (this.run.line.isConnected(this.run.record)) this.run.line.order(order).catch(() => undefined);
  }

  private noteDeferrals(names: Set<string>, now: number): void {
    for (const [name, span] of this.deferrals) {
      if (names.delete(name)) span.end = now;
      else if (this.deferrals.delete(name)) this.run.timeline.add({ ...span, end: now });
    }
    for (const name of names) this.deferrals.set(name, { kind: 'deferral', name, start: now, end: now });
  }

  private timeOutTool(call: ToolCall, overlaps: boolean, now: Moment): Finding[] {
    const { activity, processes, record, timeline, line } = this.run;
    const limit = describeLimit('toolTimeout', record.limits.toolTimeout ?? 0);
    if (this.timedOut.has(call) || !line.isConnected(record)) return [];
    const since = Math.max(call.since - CALL_SLACK, Math.min(call.since, activity.lastToolEnd));
    const bornAt = (at: number) => at - now.wall + now.elapsed;
    const found = overlaps
      ? []
      : processes.startedApartSince(bornAt(since - BIRTH_STEP), bornAt(call.since + BIRTH_STEP));
    if (found.length === 0) {
      const why = overlaps
        ? 'it overlaps another call, so its processes cannot be told apart'
        : 'it has no process of its own to stop';
      return [{ kind: 'quiet-tool', message: `${call.name} has passed ${limit}, but ${why}` }];
    }
    this.timedOut.add(call);
    this.send({ kind: 'stop-tool', processes: found.map(identityOf) });
    timeline.add({ kind: 'tool-timeout', name: `${limit} stopped ${call.name}`, start: now.wall, end: now.wall });
    return [];
  }

  private mendStream(now: number): Finding[] {
    const { activity, record, sight, stream } = this.run;
    const relayed = stream.relayed(activity, record.relay);
    if (activity.lastProgress > this.resets.progress)
      this.resets = { count: 0, progress: activity.lastProgress, sent: 0, exhausted: false };
    const able = sight.records === 'read' && !sight.stopped && !findWait(activity, sight, now);
    if (!relayed || !able || !STREAM_LIMITS.some((name) => name in record.limits)) return this.exhaustion();
    const stage = judgeStream(activity, record.limits, relayed.carriers, relayed.at);
    const { port, sent = 0 } = relayed.carriers[0] ?? {};
    // A harness can announce a request long before it sends it. What was reset meanwhile was a side request's idle socket.
    if (this.resets.sent < sent * SMALL_SHARE) this.resets.count = 0;
    if (this.resets.count >= MOST_RESETS) this.resets.exhausted = stage !== null;
    else if (stage && port !== undefined && now - relayed.at <= FRESH_LOOK) {
      const { resets } = this;
      resets.count++;
      resets.sent = sent;
      const undo = (done: boolean) => (resets.count -= done ? 0 : 1);
      this.reset(port, describeLimit(stage, record.limits[stage] ?? 0)).then(undo, () => undo(false));
    }
    return this.exhaustion();
  }

  private exhaustion(): Finding[] {
    const message = `the model request has been reset ${MOST_RESETS} times with no progress, and is now left to answer`;
    return this.resets.exhausted ? [{ kind: 'silent-stream', message }] : [];
  }
}
