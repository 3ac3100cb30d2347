// Follows one file or database of a session, and gives its new events.
import type { Happening } from '../../core/judge/observation';
import { messageOf } from '../../core/model/errors';
import type { Event } from '../../core/model/events';
import type { Note } from '../../core/model/facts';
import { isYielded, type Session, type TranscriptEntry } from '../../core/model/session';
import type { Feed, Format, RowReader } from '../../harnesses/adapter';
import { type SkippedLine, Tail } from '../../system/json-lines';

export interface ReadTerms {
  now: number;
  /** What to do with an event from before the session's `since`: a harness's are history, a program's own are its word. */
  early: 'drop' | 'believe' | 'restamp';
  /** What was written after this is not the run's. */
  until: number;
}

/** So many rows in a row that we cannot make out mean that the format has changed. */
const BAD_STREAK = 3;
const UNKNOWN_STREAK = 50;
const STAMPS_KEPT = 100;
const LIFE_ONLY = new Set<Event['type']>(['heartbeat', 'usage', 'retry', 'needs-you']);

export class Transcript {
  lastEventAt = -Infinity;
  /** It has told of more than heartbeats and usage. */
  reports = false;
  private readonly feed: Feed;
  private reader: RowReader;
  private terms: ReadTerms = { now: 0, early: 'drop', until: Infinity };
  /** What a file says again after it has been replaced has been counted. */
  private countedUntil = -Infinity;
  private readonly standIns: unknown[];
  /** Usage up to this time had been set apart before this monitor began. */
  private readonly carriedUntil: number;
  private replaced = false;
  private events: Event[] = [];
  private rows = { read: 0, ignored: 0, strange: 0, bad: 0, unknown: 0 };
  private skipped: (Note & { is: 'skipped' }) | null = null;
  private failure: string | null = null;

  constructor(
    readonly entry: TranscriptEntry,
    private readonly session: Session,
    private readonly format: Format,
  ) {
    this.carriedUntil = session.carriedUntil ?? -Infinity;
    this.reader = format.createReader(entry.path);
    const row = (value: unknown, line = 0) => this.row(value, line);
    const sink = { row, skipped: (line: SkippedLine) => this.skip(line), restart: () => this.restart() };
    this.feed =
      format.createFeed?.(entry.path, session.id, session.since, row) ?? new Tail(entry.path, sink, entry.checkpoint);
    this.standIns = [...(entry.checkpoint?.rows ?? [])];
  }

  get behind(): boolean {
    return this.feed.behind;
  }

  /** How many bytes of a file have been read as whole lines. */
  get offset(): number {
    return this.feed instanceof Tail ? this.feed.position.offset : 0;
  }

  get hasRows(): boolean {
    return this.rows.read + this.rows.ignored > 0;
  }

  /** Why nothing can be concluded from it, if that is so. */
  get fault(): Note | null {
    const { read, ignored, strange, bad, unknown } = this.rows;
    const changed =
      bad >= BAD_STREAK || unknown >= UNKNOWN_STREAK || (read === 0 && strange > Math.min(ignored, BAD_STREAK));
    return this.failure !== null || changed ? { is: 'unreadable', path: this.entry.path, why: this.failure } : null;
  }

  get note(): Note | null {
    return this.skipped && { ...this.skipped };
  }

  poll(terms: ReadTerms): Happening[] {
    const first = this.lastEventAt === -Infinity;
    this.terms = terms;
    try {
      for (const row of this.standIns.splice(0)) this.row(row, 0);
      if (this.feed.poll()) this.reader.flush?.(this.emit);
      this.failure = null;
    } catch (error) {
      this.failure = messageOf(error);
    }
    const { events, entry, session } = this;
    const carry: Happening[] = this.replaced ? [{ type: 'carry', session: session.key }] : [];
    this.replaced = false;
    if (!events[0]) return carry;
    this.events = [];
    const { slot, subagent } = entry;
    const read: Happening = { type: 'events', slot, subagent, session: session.key, scope: session.scope, events };
    return first && events[0].at < session.since && terms.early === 'believe'
      ? [{ type: 'began', at: events[0].at }, read]
      : [...carry, read];
  }

  /** Has a later monitor take `rows` in place of all that has been read. */
  checkpoint(rows: Record<string, unknown>[]): void {
    if (this.feed instanceof Tail) this.entry.checkpoint = { ...this.feed.position, at: this.lastEventAt, rows };
  }

  /** The system clock has been set `by` ms forward. */
  shift(by: number): void {
    this.lastEventAt += by;
    this.countedUntil += by;
  }

  /** A line with no time of its own was written no later than the file was. */
  private get stamp(): number {
    return Math.min(this.terms.now, Math.round(this.feed.modifiedAt ?? Infinity));
  }

  private row(value: unknown, line: number): void {
    const { stamps } = this.entry;
    const earlier = line <= (stamps.at(-1)?.[0] ?? 0) ? stamps.find(([upTo]) => line <= upTo)?.[1] : undefined;
    const at = earlier ?? this.stamp;
    const before = this.events.length;
    const reading = this.reader.read(value, this.emit, at);
    const event = this.events.length > before ? this.events.at(-1) : undefined;
    if (earlier === undefined && this.terms.early !== 'drop' && event?.at === at && !LIFE_ONLY.has(event.type)) {
      if (stamps.at(-1)?.[1] === at) stamps.pop();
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
    if (this.lastEventAt > -Infinity) this.emit({ type: 'line-skipped', head, oversize, at: this.stamp });
  }

  private countSkipped(line: number, cause: string): void {
    this.rows.bad++;
    this.skipped ??= { is: 'skipped', path: this.entry.path, line, cause, count: 0 };
    this.skipped.count++;
  }

  private restart(): void {
    this.reader = this.format.createReader(this.entry.path);
    this.rows.bad = this.rows.unknown = 0;
    this.entry.stamps = [];
    this.entry.checkpoint = undefined;
    this.replaced = true;
    if (this.terms.early !== 'drop' || this.lastEventAt === -Infinity) return;
    this.countedUntil = this.session.carriedUntil = this.lastEventAt;
  }

  private readonly emit = (event: Event): void => {
    const { session, terms } = this;
    // That a file is a subagent's holds whenever it was said.
    if (event.type !== 'subagent') {
      if (event.at <= this.countedUntil || event.at > terms.until || isYielded(session, event.at)) return;
      if (event.type === 'usage' && event.at <= this.carriedUntil) return;
      if (event.at < session.since && terms.early === 'drop') return;
      if (event.at < session.since && terms.early === 'restamp') event.at = Math.max(session.since, this.stamp);
    }
    event.at = Math.min(event.at, terms.now);
    this.lastEventAt = Math.max(this.lastEventAt, event.at);
    this.reports ||= event.type !== 'heartbeat' && event.type !== 'usage';
    this.events.push(event);
  };
}
