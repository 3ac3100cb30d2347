// Follows one file or database of a run, and folds its events into the run's activity.
import { shiftTimes } from '../core/active-time';
import { type Activity, addThread, applyEvent, endTurn, type SpanSink, type Thread } from '../core/activity';
import { messageOf } from '../core/errors';
import type { Event } from '../core/events';
import type { Seen } from '../core/seen';
import { count } from '../core/text';
import type { Tokens } from '../core/tokens';
import type { Feed, Format, HarnessProcess, RecordRef, RowReader } from '../harnesses/harness';
import { type SkippedLine, Tail } from '../system/json-lines';

export type SourceEntry = Seen['sources'][number];

export interface SourceHost {
  activity: Activity;
  /** Called before each event is folded in. */
  onEvent(event: Event): void;
  onSpan: SpanSink;
  counted: Map<string, Tokens>;
  /** What to do with an event from before `since`: a resumed session's are history, a harness's own are its word. */
  early: 'drop' | 'believe' | 'restamp';
}

/** So many rows in a row that we cannot make out mean that the format has changed. */
const BAD_STREAK = 3;
const UNKNOWN_STREAK = 50;
const STAMPS_KEPT = 100;

export class Source {
  readonly threads = new Map<string, Thread>();
  lastEventAt = -Infinity;
  /** It has told of more than heartbeats and usage. */
  reports = false;
  private readonly feed: Feed;
  private readonly ref: RecordRef;
  private reader: RowReader;
  private since: number;
  private now = 0;
  private rows = { read: 0, ignored: 0, strange: 0, bad: 0, unknown: 0 };
  private skipped: { count: number; first: string } | null = null;
  private failure: string | null = null;

  constructor(
    readonly entry: SourceEntry,
    private readonly format: Format,
    private readonly host: SourceHost,
    writer?: HarnessProcess,
  ) {
    this.since = entry.since;
    this.ref = { path: entry.path, session: entry.session, writer };
    this.reader = format.createReader(entry.path);
    const row = (value: unknown, line = 0) => this.row(value, line);
    const sink = { row, skipped: (line: SkippedLine) => this.skip(line), restart: () => this.restart() };
    this.feed = format.createFeed?.(this.ref, entry.since, row) ?? new Tail(entry.path, sink);
  }

  set writer(writer: HarnessProcess | undefined) {
    this.ref.writer = writer;
  }

  get behind(): boolean {
    return this.feed.behind;
  }

  get hasRows(): boolean {
    return this.rows.read + this.rows.ignored > 0;
  }

  get hasOpenTurn(): boolean {
    for (const thread of this.threads.values()) if (thread.turn) return true;
    return false;
  }

  /** Why nothing can be concluded from it, if that is so. */
  get unreadable(): string | null {
    const { read, ignored, strange, bad, unknown } = this.rows;
    const changed =
      bad >= BAD_STREAK || unknown >= UNKNOWN_STREAK || (read === 0 && strange > Math.min(ignored, BAD_STREAK));
    const why = this.failure ?? (changed ? 'its lines are not in a format that this version knows' : null);
    return why && `Cannot read ${this.entry.path}: ${why}.`;
  }

  get note(): string | null {
    return this.skipped && `${count(this.skipped.count, 'line')} skipped, the first at ${this.skipped.first}.`;
  }

  poll(now: number): void {
    this.now = now;
    try {
      if (this.feed.poll()) this.reader.flush?.(this.emit);
      this.failure = null;
    } catch (error) {
      this.failure = messageOf(error);
    }
    this.entry.session = this.ref.session;
  }

  /** Ends its turns and lets go of its threads, for a session that has been left or a harness that has gone. */
  retire(at: number): void {
    for (const thread of this.threads.values()) {
      endTurn(this.host.activity, thread, at, this.host.onSpan);
      this.host.activity.threads.delete(thread);
    }
    this.threads.clear();
    this.feed.close?.();
  }

  /** A line with no time of its own was written no later than the file was. */
  private get stamp(): number {
    return Math.min(this.now, Math.round(this.feed.modifiedAt ?? Infinity));
  }

  private row(value: unknown, line: number): void {
    const { stamps } = this.entry;
    const earlier = line <= (stamps.at(-1)?.[0] ?? 0) ? stamps.find(([upTo]) => line <= upTo)?.[1] : undefined;
    const at = earlier ?? this.stamp;
    const { lastProgress } = this.host.activity;
    const reading = this.reader.read(value, this.emit, at);
    const progressed = this.host.activity.lastProgress !== lastProgress;
    if (earlier === undefined && progressed && this.host.early !== 'drop' && this.lastEventAt === at) {
      if (stamps.push([line, at]) > STAMPS_KEPT) stamps.shift();
    }
    const { rows } = this;
    if (reading === 'read') rows.bad = rows.unknown = 0;
    if (reading !== 'read' && reading !== 'ignored') rows.strange++;
    if (typeof reading === 'string') rows[reading]++;
    else this.countSkipped(line, reading.bad);
  }

  private skip({ line, cause, head, oversize }: SkippedLine): void {
    if (!oversize) this.rows.strange++;
    this.countSkipped(line, cause);
    if (this.threads.size > 0) this.emit({ type: 'line-skipped', head, oversize, at: this.stamp });
  }

  private countSkipped(line: number, cause: string): void {
    this.rows.bad++;
    this.skipped ??= { count: 0, first: `${this.entry.path}:${line}: ${cause}` };
    this.skipped.count++;
  }

  /** The file was truncated or replaced. What it says again has been counted. */
  private restart(): void {
    this.reader = this.format.createReader(this.entry.path);
    this.rows.bad = this.rows.unknown = 0;
    this.entry.stamps = [];
    if (this.host.early === 'drop') this.since = Math.max(this.since, this.lastEventAt + 1);
  }

  private readonly emit = (event: Event, key = ''): void => {
    const { activity, early, counted, onSpan } = this.host;
    if (event.at < this.since && event.type !== 'subagent') {
      if (early === 'drop') return;
      if (early === 'restamp') event.at = Math.max(this.since, this.stamp);
      else if (this.lastEventAt === -Infinity) shiftTimes(activity, event.at - activity.startedAt);
    }
    event.at = Math.min(event.at, this.now);
    this.lastEventAt = Math.max(this.lastEventAt, event.at);
    this.reports ||= event.type !== 'heartbeat' && event.type !== 'usage';
    this.host.onEvent(event);
    let thread = this.threads.get(key);
    if (!thread) this.threads.set(key, (thread = addThread(activity, counted)));
    applyEvent(activity, thread, event, onSpan);
  };
}
