// All that a run's harnesses have written: their transcripts, their subagents' and the run's own events.
import { type Activity, endTurn, openSpans } from '../core/activity';
import type { Moment } from '../core/deadline';
import { judgedLimits } from '../core/limits';
import type { RunRecord } from '../core/record';
import type { Seen } from '../core/seen';
import { iso, type Subagent } from '../core/run';
import type { Sight } from '../core/sight';
import type { Span } from '../core/timeline';
import type { Tokens } from '../core/tokens';
import { FORMATS } from '../harnesses/all';
import type { HarnessProcess, RecordRef } from '../harnesses/harness';
import { ownEvents } from '../harnesses/own-events';
import { runFile } from '../store/paths';
import type { Member } from '../system/members';
import { Agent, findChains } from './agent';
import type { Discovery } from './discovery';
import { Source, type SourceEntry, type SourceHost } from './source';
import type { TimelineWriter } from './timeline-writer';

export interface Readability {
  records: Sight['records'];
  /** Whether that is a fault to show, and not just a session that has yet to begin. */
  fault: boolean;
  notes: string[];
}

/** A harness that has gone keeps its turn open this long, for the run's ending to find it so. */
const GONE_LINGERS = 500;
/** A headless harness has written something by now. */
const RECORDS_EXPECTED_AFTER = 15_000;
/** A finished subagent's file is looked at once in this many samples, in case it is given more work. */
const FINISHED_EVERY = 5;
const SUBAGENTS_KEPT = 30;

export class RunRecords {
  readonly agents = new Map<string, Agent>();
  readonly events: Source | null = null;
  /** The last harness to go left a turn open, and none has begun since. */
  cutShort = false;
  private readonly sources = new Map<string, Source>();
  /** Those read again after a restart of the monitor, until it is known whether a live harness still writes them. */
  private unclaimed: Source[] = [];
  private readonly counted = new Map<string, Map<string, Tokens>>();
  private readonly subagentEnds: { id: string; at: number }[] = [];
  private finished: Subagent[] = [];
  private samples = 0;
  private lastGoneAt: number;
  private everRead = false;

  constructor(
    private readonly record: RunRecord,
    private readonly seen: Seen,
    private readonly activity: Activity,
    private readonly timeline: TimelineWriter,
    /** Called with the time of each event before it is folded in. */
    private readonly beforeEvent: (at: number) => void,
  ) {
    this.lastGoneAt = record.startedAt;
    this.unclaimed = seen.sources.flatMap((entry, index) => this.open(entry, index) ?? []);
    if (record.origin !== 'launched') return;
    const entry = {
      format: ownEvents.name,
      path: runFile(record.id, 'events'),
      scope: '',
      since: record.startedAt,
      session: '',
      stamps: [],
    };
    this.events = this.follow(entry) ?? null;
    this.unclaimed = this.unclaimed.filter((source) => source !== this.events);
  }

  private active(): Source[] {
    return [
      ...(this.events ? [this.events] : []),
      ...this.unclaimed,
      ...[...this.agents.values()].flatMap((agent) => agent.sources),
    ];
  }

  get behind(): boolean {
    return this.active().some((source) => source.behind);
  }

  /** Since when a harness has been there whose records are not yet found, or a launched script may be starting one. */
  get unplacedSince(): number {
    const leading = this.leading();
    if (leading.length === 0) return this.events && !this.events.reports ? this.lastGoneAt : -Infinity;
    return Math.max(...leading.map((agent) => (agent.hasRecords ? -Infinity : agent.process.startedAt)));
  }

  /** The harnesses that are alive and are not another's tool. */
  leading(): Agent[] {
    return [...this.agents.values()].filter((agent) => agent.goneAt === null && !agent.nested);
  }

  /** Reads what is new. `members` are the run's processes that no run inside it has. */
  read(members: Member[], discovery: Discovery, now: Moment): void {
    this.samples++;
    const chains = new Map<string, Member[]>();
    for (const { head, chain, nested } of findChains(members, discovery)) {
      // A wrapper can die and leave the real harness running.
      const known = [...this.agents.values()].find(
        (agent) => agent.goneAt === null && agent.process.chain.some(({ pid }) => pid === head.info.pid),
      );
      const agent = known ?? new Agent(head, now);
      if (!known) agent.nested = nested;
      this.agents.set(agent.scope, agent);
      chains.set(agent.scope, chain);
    }
    this.events?.poll(now.wall);
    for (const agent of this.agents.values()) this.readAgent(agent, chains.get(agent.scope) ?? [], discovery, now.wall);
    for (const source of this.unclaimed) source.poll(now.wall);
    // A subagent's own last rows give its true end, so its parent's word comes after them.
    if (!this.behind) for (const { id, at } of this.subagentEnds.splice(0)) this.endSubagent(id, at);
    this.describe();
  }

  /** Lets go of the harnesses that have gone. With `all`, the run itself is over. */
  retire(now: number, all: boolean): void {
    if (!all && this.behind) return;
    for (const source of this.unclaimed.splice(0)) source.retire(source.lastEventAt);
    for (const agent of this.agents.values()) {
      if (!all && (agent.goneAt === null || now - agent.goneAt < GONE_LINGERS)) continue;
      this.agents.delete(agent.scope);
      const own = agent.sources.filter((source) => !this.active().includes(source));
      if (!agent.nested && own.length > 0) this.cutShort = own[0]?.hasOpenTurn === true && this.leading().length === 0;
      for (const source of own) source.retire(agent.goneAt ?? now);
      agent.retire(this.activity, agent.goneAt ?? now, this.onOwnSpan);
    }
    if (all) this.events?.retire(now);
  }

  readability(now: number): Readability {
    const leading = [...this.agents.values()].filter((agent) => !agent.nested);
    const active = this.active();
    const faults = active.flatMap((source) => source.unreadable ?? []);
    for (const { harness, ambiguous } of leading) {
      if (ambiguous)
        faults.push(`Another ${harness.name} works in the same folder, so it is ambiguous whose records are whose.`);
    }
    const notes = [...faults, ...active.flatMap((source) => source.note ?? [])];
    if (faults.length > 0) return { records: 'unreadable', fault: true, notes };
    if (this.events?.reports) return { records: 'read', fault: false, notes };
    this.everRead ||=
      active.some((source) => source !== this.events && source.hasRows) || leading.some((agent) => agent.hasRecords);
    const unread = leading.find(
      (agent) => !agent.hasRecords && agent.goneAt === null && (agent.harness.records || !this.everRead),
    );
    if (!unread) {
      const known = this.everRead || (this.seen.harness ?? this.record.harness) === 'other';
      return { records: this.everRead ? 'read' : known ? 'silent' : 'unreadable', fault: false, notes };
    }
    const { name, records } = unread.harness;
    const overdue = !records || (unread.headless && now - unread.process.startedAt > RECORDS_EXPECTED_AFTER);
    const note = overdue
      ? `Cannot read what ${name} is doing: no record of its session was found.`
      : `No record of a ${name} session has been found so far.`;
    return { records: 'unreadable', fault: overdue, notes: [note, ...notes] };
  }

  openSpans(now: number): Span[] {
    return [...this.activity.threads].flatMap((thread) => openSpans(thread, now));
  }

  private readAgent(agent: Agent, chain: Member[], discovery: Discovery, now: number): void {
    if (agent.goneAt !== null) return agent.sources.forEach((source) => source.poll(now));
    const { records, status } = agent.locate(chain, discovery, now);
    if (chain.length === 0) this.lastGoneAt = now;
    const located = records.flatMap((ref) => this.sourceFor(agent, ref) ?? []);
    const before = new Set(agent.sources);
    // A harness that is exiting has closed its files, and they are still its own.
    if (located.length > 0 || status) agent.sources = located;
    this.unclaimed = this.unclaimed.filter((source) => !located.includes(source));
    agent.sources.forEach((source, index) => {
      const resting = before.delete(source) && index > 0 && !source.hasOpenTurn && !source.behind;
      if (!resting || this.samples % FINISHED_EVERY === 0) source.poll(now);
    });
    for (const left of before) {
      left.poll(now);
      left.retire(now);
    }
    if (status) this.beforeEvent(status.at);
    agent.applyStatus(status, this.activity, this.onOwnSpan);
  }

  private sourceFor({ harness, scope, since }: Agent, { path, session, writer }: RecordRef): Source | undefined {
    const from = this.record.origin === 'launched' ? Math.max(since, this.record.startedAt) : since;
    return this.follow(
      { format: harness.records?.format.name ?? '', path, scope, since: from, session, stamps: [] },
      writer,
    );
  }

  private follow(entry: SourceEntry, writer?: HarnessProcess): Source | undefined {
    const known = this.sources.get(keyOf(entry));
    if (known) known.writer = writer;
    return known ?? this.open(entry, this.seen.sources.push(entry) - 1, writer);
  }

  private open(entry: SourceEntry, index: number, writer?: HarnessProcess): Source | undefined {
    const format = FORMATS.find(({ name }) => name === entry.format);
    if (!format) return undefined;
    const counted = this.counted.get(entry.scope) ?? new Map<string, Tokens>();
    this.counted.set(entry.scope, counted);
    // A limit must not act on a harness whose clock is wrong.
    const own = judgedLimits(this.record.limits).length > 0 ? 'restamp' : 'believe';
    const host: SourceHost = {
      activity: this.activity,
      counted,
      early: format === ownEvents ? own : 'drop',
      onSpan: (span) => this.onSpan(span, index),
      onEvent: (event) => {
        this.beforeEvent(event.at);
        if (event.type === 'turn-start') this.cutShort = false;
        if (event.type === 'subagent-end') this.subagentEnds.push(event);
      },
    };
    const source = new Source(entry, format, host, writer);
    this.sources.set(keyOf(entry), source);
    return source;
  }

  private endSubagent(id: string, at: number): void {
    const source = this.active().find(({ entry }) => entry.session === id);
    for (const thread of source?.threads.values() ?? []) {
      if (thread.subagent !== null && thread.lastProgress <= at) endTurn(this.activity, thread, at, this.onOwnSpan);
    }
  }

  private readonly onOwnSpan = (span: Span) => this.onSpan(span, -1);

  private onSpan(span: Span, source: number): void {
    this.timeline.add(span, source);
    if (span.kind !== 'subagent') return;
    this.finished = [
      ...this.finished.slice(1 - SUBAGENTS_KEPT),
      { name: span.name, startedAt: iso(span.start), endedAt: iso(span.end) },
    ];
  }

  /** Brings what is saved of the run up to date. */
  describe(): void {
    const { seen, activity } = this;
    const open = [...activity.threads].flatMap(({ subagent: name, turn }) =>
      name !== null && turn ? { name, startedAt: iso(turn.since), endedAt: null } : [],
    );
    seen.tokens = activity.tokens;
    seen.subagents = [...this.finished, ...open];
    const agent = [...this.agents.values()].findLast((each) => !each.nested);
    if (!agent) return;
    const { harness, sources } = agent;
    const main =
      sources.find((source) => [...source.threads.values()].every((thread) => thread.subagent === null)) ?? sources[0];
    if (this.record.harness === 'other') seen.harness = harness.name;
    if (main && !harness.records?.format.createFeed) seen.transcript = main.entry.path;
    if (main?.entry.session) seen.resume = harness.records?.resume(main.entry.session) ?? null;
    // A launched run has markers of its own.
    if (this.record.origin === 'launched' || agent.goneAt !== null) return;
    const sessions = sources.flatMap(({ entry }) => entry.session || []);
    seen.tags =
      harness.tags?.(
        agent.process.chain.map(({ pid }) => pid),
        sessions,
      ) ?? [];
  }
}

/** A session's file is one source whoever resumes it. A database is one for each process. */
function keyOf({ path, scope, format }: SourceEntry): string {
  return FORMATS.find(({ name }) => name === format)?.createFeed ? `${scope} ${path}` : path;
}
