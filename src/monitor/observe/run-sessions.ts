// A run's sessions: which are read, since when, and how each moment of one comes to belong to a single run.
import type { Departure } from '../../core/judge/observation';
import type { Account } from '../../core/model/account';
import { OWN_EVENTS, type Session } from '../../core/model/session';
import type { Format, LocatedSession } from '../../harnesses/adapter';
import { ADAPTERS } from '../../harnesses/adapters';
import { resumeCommand } from '../../harnesses/descriptors';
import { ownEvents } from '../../harnesses/own-events';
import { findCountedUntil } from '../../store/summaries';
import { FollowedSession } from './followed-session';

/** The harness that writes a session. */
export interface Writer {
  harness: string;
  scope: string;
  startedAt: number;
  /** A little before `startedAt`, where a new session's first rows can seem older than their process. */
  since: number;
  /** It is a shared server, in which a turn goes on whichever run has it. */
  hosted?: true;
}

/** The part of the account that is kept here. */
type Books = Pick<Account, 'sessions' | 'latest' | 'nextKey'>;

/** So many settled sessions keep their readers, for a loop that resumes one again and again. */
const READERS_KEPT = 4;
const SESSIONS_KEPT = 200;

export class RunSessions {
  readonly open = new Set<FollowedSession>();
  /** The keys of the sessions that are no longer listed, until the judge has been told. */
  readonly forgotten: number[] = [];
  private readonly settled: FollowedSession[] = [];

  /** `all` has every live run's sessions, and this one's until it is closed. */
  constructor(
    private readonly books: Books,
    private readonly all: Set<RunSessions>,
  ) {
    for (const session of books.sessions) {
      const format = session.until === null && this.formatOf(session.harness);
      if (!format) continue;
      const followed = new FollowedSession(session, format);
      this.open.add(followed);
      for (const rival of this.findRivals(session)) link(followed, rival);
    }
    all.add(this);
  }

  /** The session that holds what the run reports itself. */
  followEvents(path: string, since: number): FollowedSession {
    const known = [...this.open].find(({ session }) => session.harness === OWN_EVENTS);
    const followed = known ?? this.begin({ harness: OWN_EVENTS, id: '', scope: '', since }, ownEvents);
    if (!known) followed.add({ slot: this.books.nextKey++, path, subagent: null, stamps: [] });
    return followed;
  }

  follow({ id, transcripts }: LocatedSession, writer: Writer): FollowedSession | null {
    const path = transcripts[0]?.path;
    const isIt = ({ session, transcripts: known }: FollowedSession) =>
      session.harness === writer.harness &&
      session.id === id &&
      (id !== '' || known.some(({ entry }) => entry.path === path));
    const followed = [...this.open].find(isIt) ?? this.claim(id, writer, this.settled.findLast(isIt));
    if (!followed) return null;
    if (transcripts.length > followed.transcripts.length || followed.transcripts[0]?.entry.path !== path) {
      this.addTranscripts(followed, transcripts);
    }
    followed.session.file = followed.format.createFeed ? null : (path ?? null);
    return followed;
  }

  /** Ends the run's part in a session that has been read to its end. */
  settle(followed: FollowedSession, at: number): Departure {
    const { session, slots } = followed;
    const until = (session.until = Math.max(followed.lastEventAt, session.since - 1));
    session.transcripts = [];
    this.open.delete(followed);
    for (const rival of followed.rivals) {
      rival.rivals.delete(followed);
      for (const stretch of rival.session.yielded) if (stretch.from >= session.since) stretch.to ??= until;
    }
    followed.rivals.clear();
    const dropped = this.settled.push(followed) > READERS_KEPT ? this.settled.shift()?.session.scope : undefined;
    const inUse = [...this.open, ...this.settled].some((each) => each.session.scope === dropped);
    return { at, slots, forget: inUse ? undefined : dropped };
  }

  /** The system clock has been set `by` ms forward. Rows already written keep their times, so only a step back matters. */
  shift(by: number): void {
    for (const { session, transcripts } of by < 0 ? [...this.open, ...this.settled] : []) {
      session.since += by;
      for (const transcript of transcripts) transcript.shift(by);
    }
  }

  close(): void {
    this.all.delete(this);
  }

  /** Takes a session from where the last run to count it left off. One that is still in it yields to this one. */
  private claim(id: string, writer: Writer, earlier: FollowedSession | undefined): FollowedSession | null {
    const { harness, scope, startedAt } = writer;
    const format = this.formatOf(harness);
    if (!format) return null;
    const rivals = this.findRivals({ harness, id });
    const settled = [...this.all]
      .flatMap(({ books }) => books.sessions)
      .filter((each) => isSameSession(each, { harness, id }));
    const countedUntil = Math.max(
      id === '' ? -Infinity : findCountedUntil(harness, id, Math.min(writer.since, earlier?.session.until ?? Infinity)),
      ...settled.map(({ until }) => until ?? -Infinity),
      ...rivals.map((rival) => rival.lastEventAt),
    );
    if (earlier && rivals.length === 0 && countedUntil <= (earlier.session.until ?? 0)) return this.reopen(earlier);
    const since = Math.max(rivals.length > 0 ? startedAt : writer.since, countedUntil + 1);
    const followed = this.begin({ harness, id, scope, since }, format);
    // The turn that it takes over began earlier, so only the usage is left out.
    if (writer.hosted && rivals.length > 0)
      Object.assign(followed.session, { since: writer.since, carriedUntil: since - 1 });
    for (const rival of rivals) {
      rival.session.yielded.push({ from: since, to: null });
      link(followed, rival);
    }
    return followed;
  }

  private begin(fields: Pick<Session, 'harness' | 'id' | 'scope' | 'since'>, format: Format): FollowedSession {
    const { books } = this;
    const resume = resumeCommand(fields.harness, fields.id);
    const session = { key: books.nextKey++, ...fields, until: null, yielded: [], transcripts: [], file: null, resume };
    const followed = new FollowedSession(session, format);
    this.open.add(followed);
    const oldest = books.sessions.push(session) > SESSIONS_KEPT ? books.sessions.findIndex(this.mayForget) : -1;
    if (oldest >= 0) this.forgotten.push(...books.sessions.splice(oldest, 1).map(({ key }) => key));
    return followed;
  }

  private readonly mayForget = (session: Session): boolean =>
    session.until !== null &&
    session.key !== this.books.latest &&
    !this.settled.some((each) => each.session === session);

  private reopen(followed: FollowedSession): FollowedSession {
    this.settled.splice(this.settled.indexOf(followed), 1);
    followed.session.until = null;
    followed.session.transcripts = followed.transcripts.map(({ entry }) => entry);
    followed.wake();
    this.open.add(followed);
    return followed;
  }

  private addTranscripts(followed: FollowedSession, located: LocatedSession['transcripts']): void {
    const known = new Set(followed.transcripts.map(({ entry }) => entry.path));
    for (const { path, subagent = null } of located.filter((each) => !known.has(each.path)).reverse()) {
      // Format 1 had a session for each file. A database is the one file that sessions share.
      const others = followed.format.createFeed ? [] : [...this.open].filter(({ inUse }) => !inUse);
      const [stored] = others.flatMap((other) => other.remove(path) ?? []);
      followed.add({ slot: stored?.slot ?? this.books.nextKey++, path, subagent, stamps: [] });
    }
  }

  private findRivals(session: Pick<Session, 'harness' | 'id'>): FollowedSession[] {
    const others = [...this.all].filter((sessions) => sessions !== this).flatMap(({ open }) => [...open]);
    return others.filter((other) => isSameSession(other.session, session));
  }

  private formatOf(harness: string): Format | undefined {
    return harness === OWN_EVENTS ? ownEvents : ADAPTERS.get(harness)?.format;
  }
}

function isSameSession(a: Pick<Session, 'harness' | 'id'>, b: Pick<Session, 'harness' | 'id'>): boolean {
  return a.id === b.id && a.id !== '' && a.harness === b.harness;
}

function link(a: FollowedSession, b: FollowedSession): void {
  a.rivals.add(b);
  b.rivals.add(a);
}
