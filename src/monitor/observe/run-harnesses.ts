// The harnesses inside one run, and all that they and the run itself have written.
import type { Departure, Happening, Machine } from '../../core/judge/observation';
import type { Account } from '../../core/model/account';
import type { Moment } from '../../core/model/deadline';
import { judgedLimits } from '../../core/model/limits';
import type { RunRecord } from '../../core/model/record';
import { runFile } from '../../store/paths';
import type { ProcessInfo } from '../../system/process-reader';
import { findChains } from '../discovery/chains';
import type { Discovery } from '../discovery/discovery';
import { FollowedHarness } from './followed-harness';
import type { FollowedSession, Round } from './followed-session';
import { RunSessions } from './run-sessions';

export type Written = Pick<Machine, 'harnesses' | 'transcribed' | 'faults' | 'notes'> & {
  happened: Happening[];
  departed: Departure[];
};

/** A harness that has gone keeps its turn open this long, for the run's ending to find it so. */
const GONE_LINGERS = 500;
/** A harness's last rows can be stamped this long after its run's end. */
const LAST_ROWS = 50;

export class RunHarnesses {
  readonly events: FollowedSession | null;
  private readonly followed = new Set<FollowedHarness>();
  private readonly sessions: RunSessions;
  /** The sessions that no harness works in, with when each was left. For one that an earlier monitor stored, that is unknown. */
  private readonly left = new Map<FollowedSession, number | null>();
  private rounds = 0;
  private lastGoneAt: number;
  /** By when a harness that outlived the run had gone. */
  private lingeredUntil = -Infinity;

  /** It keeps `account`'s sessions, harness and tags. */
  constructor(
    record: RunRecord,
    private readonly account: Account,
    allSessions: Set<RunSessions>,
  ) {
    this.lastGoneAt = record.startedAt;
    this.sessions = new RunSessions(account, allSessions);
    const launched = record.origin === 'launched';
    this.events = launched ? this.sessions.followEvents(runFile(record.id, 'events'), record.startedAt) : null;
    for (const session of this.sessions.open) if (session !== this.events) this.left.set(session, null);
  }

  get behind(): boolean {
    for (const session of this.sessions.open) if (session.behind) return true;
    for (const harness of this.followed) if (harness.pending) return true;
    return false;
  }

  /** Since when a harness has been there whose session is not yet found, or a launched script may be starting one. */
  get unplacedSince(): number {
    const leading = this.leading().map((harness) => harness.sample());
    if (leading.length === 0) return this.events?.transcripts[0]?.reports === false ? this.lastGoneAt : -Infinity;
    return Math.max(...leading.map(({ known, startedAt }) => (known ? -Infinity : startedAt)));
  }

  /** The harnesses that are alive and are not another's tool. */
  leading(): FollowedHarness[] {
    return [...this.followed].filter((harness) => harness.leads);
  }

  readEvents(record: RunRecord, now: number): Happening[] {
    // A limit must not act on a program whose clock is wrong.
    const early = judgedLimits(record.limits).length > 0 ? 'restamp' : 'believe';
    const round: Round = {
      number: 0,
      terms: { now, early, until: Infinity },
      hasOpenTurn: () => true,
      happened: [],
      events: 0,
    };
    this.events?.poll(round, true);
    return round.happened;
  }

  /** Reads what is new. `members` are the run's processes that no run inside it has. */
  read(
    record: RunRecord,
    members: ProcessInfo[],
    discovery: Discovery,
    hasOpenTurn: Round['hasOpenTurn'],
    now: Moment,
  ): Written {
    const chains = this.findHarnesses(record, members, discovery, now);
    for (const harness of this.followed) this.locate(harness, chains.get(harness) ?? [], discovery, now.wall);
    this.findLeft(now.wall);

    // Another run may be about to resume what an ended one worked in.
    const until = record.end && chains.size === 0 ? Math.max(record.end.at + LAST_ROWS, this.lingeredUntil) : Infinity;
    const happened = this.readEvents(record, now.wall);
    const round: Round = {
      number: this.rounds++,
      terms: { now: now.wall, early: 'drop', until },
      hasOpenTurn,
      happened,
      events: 0,
    };
    if (record.end && chains.size > 0) this.lingeredUntil = now.wall + GONE_LINGERS * 2;
    for (const harness of this.followed) {
      harness.sessions.forEach((session, index) => session.poll(round, index === 0));
      happened.push(...harness.status());
    }
    // The first round is for all runs to claim the stored sessions that their harnesses still work in.
    for (const session of round.number > 0 ? this.left.keys() : []) session.poll(round, true);
    this.describe(record);
    return { ...this.sample(), happened, departed: this.letGo(now.wall, false) };
  }

  /** Lets go of everything, for a run that is over. */
  close(endedAt: number): Departure[] {
    const departed = this.letGo(endedAt, true);
    this.sessions.close();
    return this.events && this.sessions.open.has(this.events)
      ? [...departed, this.sessions.settle(this.events, endedAt)]
      : departed;
  }

  /** The system clock has been set `by` ms forward. */
  shift(by: number): void {
    this.sessions.shift(by);
    for (const harness of this.followed) harness.shift(by);
  }

  private findHarnesses(record: RunRecord, members: ProcessInfo[], discovery: Discovery, now: Moment) {
    const chains = new Map<FollowedHarness, ProcessInfo[]>();
    for (const { head, processes, nested } of findChains(members, discovery)) {
      // A wrapper can die and leave the real harness running.
      const isKnown = ({ goneAt, process }: FollowedHarness) =>
        goneAt === null && process.chain.some(({ pid }) => pid === head.info.pid);
      const notBefore = record.origin === 'launched' ? record.startedAt : -Infinity;
      const harness = [...this.followed].find(isKnown) ?? new FollowedHarness(head, nested, notBefore, now);
      this.followed.add(harness);
      chains.set(harness, processes);
    }
    return chains;
  }

  private locate(harness: FollowedHarness, chain: ProcessInfo[], discovery: Discovery, now: number): void {
    const going = chain.length === 0 && harness.goneAt === null;
    const located = harness.locate(chain, discovery, now);
    if (located)
      harness.sessions = located.sessions.flatMap((each) => this.sessions.follow(each, harness.writer) ?? []);
    if (!going) return;
    this.lastGoneAt = now;
    for (const session of harness.sessions) session.wake();
  }

  private findLeft(now: number): void {
    const harnesses = [...this.followed];
    for (const session of this.sessions.open) {
      const users = harnesses.filter(({ sessions }) => sessions.includes(session));
      session.inUse = users.some(({ goneAt }) => goneAt === null);
      if (users.length > 0 || session === this.events) this.left.delete(session);
      else if (!this.left.has(session)) {
        this.left.set(session, now);
        session.wake();
      }
    }
  }

  private letGo(now: number, all: boolean): Departure[] {
    if (!all && this.behind) return [];
    const departed = [...this.left].map(([session, at]) => this.sessions.settle(session, at ?? session.lastEventAt));
    this.left.clear();
    for (const harness of this.followed) {
      const { goneAt, nested, writer } = harness;
      if (!all && (goneAt === null || now - goneAt < GONE_LINGERS)) continue;
      this.followed.delete(harness);
      const own = harness.sessions.filter(
        (session) => ![...this.followed].some(({ sessions }) => sessions.includes(session)),
      );
      const last = this.leading().length === 0 ? (own[0]?.slots[0] ?? null) : null;
      const at = goneAt ?? now;
      departed.push({
        at,
        slots: own.flatMap(({ slots }) => slots),
        harness: { scope: writer.scope, leading: !nested, last },
      });
      departed.push(...own.map((session) => this.sessions.settle(session, at)));
    }
    return departed;
  }

  private sample(): Omit<Written, 'happened' | 'departed'> {
    const sessions = [...this.sessions.open];
    const transcripts = sessions.flatMap((session) => session.transcripts);
    const harnesses = [...this.followed];
    return {
      harnesses: harnesses.filter(({ nested }) => !nested).map((harness) => harness.sample()),
      transcribed: sessions.some(
        (session) => session !== this.events && session.transcripts.some(({ hasRows }) => hasRows),
      ),
      faults: [...transcripts.flatMap(({ fault }) => fault ?? []), ...harnesses.flatMap(({ faults }) => faults)],
      notes: transcripts.flatMap(({ note }) => note ?? []),
    };
  }

  private describe(record: RunRecord): void {
    const { account } = this;
    const harness = [...this.followed].findLast(({ nested }) => !nested);
    if (!harness) return;
    if (record.harness === 'other') account.harness = harness.descriptor.name;
    account.latest = harness.sessions[0]?.session.key ?? account.latest;
    // A launched run has markers of its own.
    if (record.origin !== 'launched' && harness.leads) account.tags = harness.tags;
  }
}
