// The harnesses inside one run, and all that they and the run itself have written.
import type { Departure, Happening, Machine, SampledHarness } from '../../core/judge/observation';
import type { Account } from '../../core/model/account';
import type { Moment } from '../../core/model/deadline';
import { judgedLimits } from '../../core/model/limits';
import type { RunRecord } from '../../core/model/record';
import type { Located } from '../../harnesses/adapter';
import { runFile } from '../../store/paths';
import type { ProcessInfo } from '../../system/process-reader';
import type { Member } from '../../system/members';
import { findChains } from '../discovery/chains';
import type { Candidate, Discovery } from '../discovery/discovery';
import type { Hosts } from '../discovery/hosts';
import type { Placed } from '../discovery/placement';
import { FollowedHarness } from './followed-harness';
import { FollowedHosted } from './followed-hosted';
import type { FollowedSession, Pass } from './followed-session';
import type { Follower } from './follower';
import { RunSessions } from './run-sessions';

/** What works for a run at one sample. */
export interface Workers {
  /** The run's processes that no run inside it has. */
  members: Member[];
  /** Its sessions in shared servers, or null while the servers have yet to say what has become of them. */
  placed: Placed[] | null;
  discovery: Discovery;
  hosts: Hosts;
}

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
  private readonly followed = new Set<Follower>();
  private readonly sessions: RunSessions;
  /** The sessions that no harness works in, with when each was left. For one that an earlier monitor stored, that is unknown. */
  private readonly left = new Map<FollowedSession, number | null>();
  private hosted = new Map<string, FollowedHosted>();
  private awaitsHosts = false;
  private passes = 0;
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
    for (const session of this.sessions.open)
      if (session.behind && !(this.awaitsHosts && this.left.has(session))) return true;
    for (const harness of this.followed) if (harness.pending) return true;
    return false;
  }

  /** Since when a harness has been there whose session is not yet found, or a launched script may be starting one. */
  get unplacedSince(): number {
    const leading = this.sampleHarnesses().filter(({ gone }) => !gone);
    if (leading.length === 0) return this.events?.transcripts[0]?.reports === false ? this.lastGoneAt : -Infinity;
    return Math.max(...leading.map(({ known, client, startedAt }) => (known || client ? -Infinity : startedAt)));
  }

  /** The harness processes that are alive and are not another's tool. */
  leading(): FollowedHarness[] {
    return this.processes().filter((harness) => harness.leads);
  }

  readEvents(record: RunRecord, now: number): Happening[] {
    // A limit must not act on a program whose clock is wrong.
    const early = judgedLimits(record.limits).length > 0 ? 'restamp' : 'believe';
    const pass: Pass = {
      number: 0,
      terms: { now, early, until: Infinity },
      hasOpenTurn: () => true,
      happened: [],
      events: 0,
    };
    this.events?.poll(pass, true);
    return pass.happened;
  }

  /** Reads what is new. */
  read(record: RunRecord, workers: Workers, hasOpenTurn: Pass['hasOpenTurn'], now: Moment): Written {
    const chains = this.findHarnesses(record, workers, now);
    for (const harness of this.processes()) {
      const chain = chains.get(harness) ?? [];
      if (chain[0]) harness.client = workers.hosts.isClient(chain[0].pid);
      this.take(harness, () => harness.locate(chain, workers.discovery, now.wall), now.wall);
    }
    this.awaitsHosts = workers.placed === null;
    this.followHosted(workers.placed ?? [], now.wall);
    this.findLeft(now.wall);

    // Another run may be about to resume what an ended one worked in.
    const until = record.end && chains.size === 0 ? Math.max(record.end.at + LAST_ROWS, this.lingeredUntil) : Infinity;
    const happened = this.readEvents(record, now.wall);
    const pass: Pass = {
      number: this.passes++,
      terms: { now: now.wall, early: 'drop', until },
      hasOpenTurn,
      happened,
      events: 0,
    };
    if (record.end && chains.size > 0) this.lingeredUntil = now.wall + GONE_LINGERS * 2;
    for (const harness of this.followed) {
      harness.sessions.forEach((session, index) => session.poll(pass, index === 0));
      happened.push(...harness.status());
    }
    // The first pass is for all runs to claim the stored sessions that their harnesses still work in.
    for (const session of pass.number > 0 && !this.awaitsHosts ? this.left.keys() : []) session.poll(pass, true);
    for (const session of this.sessions.forgotten.splice(0)) happened.push({ type: 'carry', session });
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
    for (const follower of by < 0 ? this.followed : []) follower.setBack(-by);
  }

  private processes(): FollowedHarness[] {
    return [...this.followed].filter((follower) => follower instanceof FollowedHarness);
  }

  private findHarnesses(record: RunRecord, { members, placed, discovery, hosts }: Workers, now: Moment) {
    const chains = new Map<FollowedHarness, ProcessInfo[]>();
    const isIdle = ({ info, role }: Candidate) =>
      ['part', 'errand', 'launcher'].includes(role) ||
      !!placed?.some(({ session }) => session.worker?.pid === info.pid);
    for (const chain of findChains(members, discovery).filter(({ head }) => !isIdle(head))) {
      const { pid } = chain.head.info;
      // A wrapper can die and leave the real harness running.
      const isKnown = ({ goneAt, process }: FollowedHarness) =>
        goneAt === null && process.chain.some((each) => each.pid === pid);
      const notBefore = record.origin === 'launched' ? record.startedAt : -Infinity;
      chain.nested ||= members.some((member) => member.pid === pid && member.inHost) && !hosts.isClient(pid);
      const harness = this.processes().find(isKnown) ?? new FollowedHarness(chain, notBefore, now);
      this.followed.add(harness);
      chains.set(harness, chain.processes);
    }
    return chains;
  }

  private followHosted(placed: Placed[], now: number): void {
    const before = this.hosted;
    this.hosted = new Map();
    for (const each of placed.filter(({ sure }) => sure).sort((a, b) => a.session.beganAt - b.session.beganAt)) {
      const follower = before.get(each.session.id) ?? new FollowedHosted(each);
      before.delete(each.session.id);
      this.hosted.set(each.session.id, follower);
      this.followed.add(follower);
      this.take(follower, () => follower.locate(each, now), now);
    }
    for (const follower of before.values()) this.take(follower, () => follower.locate(undefined, now), now);
  }

  private take(follower: Follower, locate: () => Located | null, now: number): void {
    const wasThere = follower.goneAt === null;
    const located = locate();
    if (located)
      follower.sessions = located.sessions.flatMap((each) => this.sessions.follow(each, follower.writer) ?? []);
    if (!wasThere || follower.goneAt === null) return;
    this.lastGoneAt = now;
    for (const session of follower.sessions) session.wake();
  }

  /** A client is known by its sessions, and they are as headless as it is. */
  private sampleHarnesses(): SampledHarness[] {
    const all = [...this.followed].filter(({ nested }) => !nested).map((follower) => follower.sample());
    const clients = all.filter(({ client, gone }) => client && !gone);
    const hosted = all.filter(({ server }) => server);
    for (const client of clients) client.known = hosted.length > 0;
    for (const each of hosted) each.headless = clients.length > 0 && clients.every(({ headless }) => headless);
    return all;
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
    if (!all && (this.behind || this.awaitsHosts)) return [];
    const departed = [...this.left].map(([session, at]) => this.sessions.settle(session, at ?? session.lastEventAt));
    this.left.clear();
    for (const harness of this.followed) {
      const { goneAt, nested, writer } = harness;
      if (!all && (goneAt === null || now - goneAt < GONE_LINGERS)) continue;
      this.followed.delete(harness);
      const own = harness.sessions.filter(
        (session) => ![...this.followed].some(({ sessions }) => sessions.includes(session)),
      );
      const last = ![...this.followed].some(({ leads }) => leads) ? (own[0]?.slots[0] ?? null) : null;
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
      harnesses: this.sampleHarnesses(),
      transcribed: sessions.some(
        (session) => session !== this.events && session.transcripts.some(({ hasRows }) => hasRows),
      ),
      faults: [...transcripts.flatMap(({ fault }) => fault ?? []), ...harnesses.flatMap((harness) => harness.faults())],
      notes: transcripts.flatMap(({ note }) => note ?? []),
    };
  }

  private describe(record: RunRecord): void {
    const { account } = this;
    const leading = [...this.followed].filter(({ nested }) => !nested);
    const last = leading.findLast(({ sessions }) => sessions.length > 0) ?? leading.at(-1);
    if (!last) return;
    if (record.harness === 'other') account.harness = last.descriptor.name;
    account.latest = last.sessions[0]?.session.key ?? account.latest;
    // A launched run has markers of its own.
    if (record.origin !== 'launched') account.tags = this.leading().at(-1)?.tags ?? account.tags;
  }
}
