// One live run in the monitor: it samples the run's processes and records, and has them judged.
import { addPause, shiftTimes } from '../core/active-time';
import { type Activity, newActivity } from '../core/activity';
import { findAlerts, findDeadlineAlert, findLeftoversAlert, type Finding, reconcileAlerts } from '../core/alerts';
import type { Moment } from '../core/deadline';
import { HOUR, SECOND } from '../core/duration';
import { advanceEnding } from '../core/ending';
import { judgedLimits } from '../core/limits';
import { isSame, type RunRecord } from '../core/record';
import { newSeen, type Seen } from '../core/seen';
import { iso, type Run } from '../core/run';
import type { Settings } from '../core/settings';
import { findState, findWait, RECORDS_ONLY, type Sight, takeEvidence } from '../core/sight';
import type { TimelineEntry } from '../core/timeline';
import { viewRun } from '../core/view';
import { logOf } from '../store/history';
import { runFile } from '../store/paths';
import { readRecord, saveRecord } from '../store/records';
import { readSeen } from '../store/seen';
import { attempt, stampOf, statOf } from '../system/files';
import { markProcess, sparedMarker } from '../system/markers';
import { findRunMembers, knownMember, type Member, viewProcess } from '../system/members';
import type { ProcessTable } from '../system/process-table';
import { ancestorsOf, reader } from '../system/processes';
import { ControllerLine } from './controller-line';
import type { Discovery } from './discovery';
import { Enforcer } from './enforcer';
import { LauncherWatch } from './launcher';
import { RunKeeper } from './run-keeper';
import { RunProcesses } from './run-processes';
import { RunRecords } from './run-records';
import { RunStream } from './run-stream';
import { TimelineWriter } from './timeline-writer';

export interface SampleContext {
  table: ProcessTable;
  discovery: Discovery;
  settings: Settings;
  /** Every live run's record. */
  records: RunRecord[];
  /** The run that has each process. Runs are sampled innermost first. */
  owners: Map<number, WatchedRun>;
  wokeAt: number;
  now: Moment;
}

/** A file's time is taken from a coarse clock, by which a harness's answer to our signal can seem to come before it. */
const FILE_CLOCK_LAG = 12;

export class WatchedRun {
  readonly seen: Seen;
  readonly activity: Activity;
  readonly timeline: TimelineWriter;
  readonly records: RunRecords;
  readonly processes = new RunProcesses();
  readonly stream = new RunStream();
  readonly enforcer = new Enforcer(this);
  readonly keeper = new RunKeeper(this);
  readonly line: ControllerLine;
  sight: Sight = { ...RECORDS_ONLY, records: 'unreadable' };
  members: Member[] = [];
  /** The alerts of the loops that are joined to it. */
  loopFindings: Finding[] = [];
  /** On the elapsed clock. */
  sampledAt = -Infinity;
  private readonly launcher: LauncherWatch;
  private spared = new Set<number>();
  private stamp = '';
  private fault = false;
  private seenAlive = false;
  private ancestors: number[] | undefined;

  constructor(
    public record: RunRecord,
    onChange: () => void,
  ) {
    this.seen = attempt(() => readSeen(record.id)) ?? newSeen();
    this.activity = newActivity(record.startedAt);
    for (const { from, to } of this.seen.pauses) addPause(this.activity, from, to);
    addPause(this.activity, this.seen.watchedUntil ?? Infinity, Date.now());
    this.timeline = new TimelineWriter(record.id);
    this.records = new RunRecords(record, this.seen, this.activity, this.timeline, (at) => this.takeEvidence(at));
    this.launcher = new LauncherWatch(record);
    this.line = new ControllerLine(onChange);
  }

  /** Takes a copy of the record, from the controller or the disk, unless it is older than ours. */
  accept(record: RunRecord | null): void {
    if (!record || record.revision <= this.record.revision) return;
    this.record = record;
    this.sampledAt = -Infinity;
  }

  /** Only for a record that no controller holds. */
  rewrite(changes: Partial<RunRecord>): void {
    this.record = { ...this.record, ...changes, revision: this.record.revision + 1 };
    saveRecord(this.record);
  }

  reread(): void {
    const stamp = this.record.released ? this.stamp : stampOf(runFile(this.record.id, 'record'));
    if (stamp !== this.stamp) this.accept(attempt(() => readRecord(this.record.id)));
    this.stamp = stamp;
  }

  /** How soon it should be sampled again, given the usual interval. */
  interval(usual: number, now: Moment): number {
    const { limits, afterTurn, deadline, startedAt } = this.record;
    if (this.records.behind) return 0;
    // A harness in a loop may be there for a third of a second, and its records can be found only while it is.
    const unplacedFor = now.wall - this.records.unplacedSince;
    if (unplacedFor < 10 * SECOND) return usual / (unplacedFor < 2 * SECOND ? 25 : 4);
    const ending = now.wall - startedAt < 2 * SECOND || (deadline !== null && deadline.due - now.elapsed < 2 * SECOND);
    const justStopped = now.wall - (this.sight.stopped?.since ?? 0) < SECOND;
    return ending || justStopped || afterTurn !== null || judgedLimits(limits).length > 0 ? usual / 4 : usual;
  }

  get leftovers(): Member[] {
    return this.members.filter((member) => !member.shared);
  }

  /** Its top process has gone, and its controller has yet to say how. */
  get awaitsVerdict(): boolean {
    const { cause, top } = this.record;
    return !cause && top !== null && !this.members.some((member) => isSame(member, top));
  }

  get isOver(): boolean {
    return this.record.released && this.record.end !== null && this.leftovers.length === 0 && !this.records.behind;
  }

  /** Whether the monitor should stay for it. */
  isActive(now: number): boolean {
    return !this.record.released || (!this.record.end && now - this.activity.lastProgress < HOUR);
  }

  sample(context: SampleContext): void {
    const { table, discovery, records, owners, now } = context;
    this.sampledAt = now.elapsed;
    this.members = findRunMembers(table, this.record, this.seen, records);
    this.seen.members = this.members.map(knownMember);
    this.markSpared();
    const own = this.leftovers.filter(({ pid }) => (owners.get(pid) ?? this) === this);
    for (const { pid } of own) owners.set(pid, this);
    const top = this.members.find((member) => isSame(member, this.record.top));
    if (top) this.ancestors ??= ancestorsOf(top, (pid) => table.known(pid)).map(({ pid }) => pid);
    if (!top && this.record.released && !this.record.end) this.endUnwatched(now.wall);

    this.records.read(own, discovery, now);
    const readability = this.records.readability(now.wall);
    if (!this.records.behind) this.takeEvidence(Infinity);
    this.records.retire(now.wall, false);
    // The last sight of a run that has just gone is the one that its ending needs.
    if (top || this.record.end) this.look(context, readability.records);
    this.seenAlive ||= top !== undefined;
    this.fault = readability.fault;
    const blind = this.processes.outputSeen ? [] : ['Its output cannot be seen here, and it reports no events.'];
    const full = this.timeline.full ? ['Its timeline is full, and takes no more.'] : [];
    if (!this.record.cause || readability.notes.length > 0) {
      this.seen.notes = [...readability.notes, ...blind, ...this.stream.notes, ...this.enforcer.notes(), ...full];
    }
    if (!this.records.behind) this.judge(context);
  }

  /** Takes the run's marker off its shared servers, so that nothing that they start from now on is taken for the run's. */
  private markSpared(): void {
    const { marker } = this.record;
    if (marker === null) return;
    const shared = this.members.filter((member) => member.shared).map(({ pid }) => pid);
    const fresh = shared.filter((pid) => !this.spared.has(pid) && [marker, null].includes(reader.marker(pid)));
    for (const pid of fresh) markProcess(pid, sparedMarker(marker));
    this.spared = new Set(shared);
  }

  private endUnwatched(now: number): void {
    const gone = { type: 'gone', reason: this.seenAlive ? 'exited' : 'lost', exitCode: null, signal: null } as const;
    attempt(() => this.rewrite({ ...advanceEnding(this.record, gone, now), members: this.seen.members }));
  }

  private look({ table, wokeAt, now }: SampleContext, records: Sight['records']): void {
    const { record, processes, activity } = this;
    const agents = this.records.leading();
    const eventBytes = () => statOf(runFile(record.id, 'events'))?.size ?? 0;
    const beats = this.records.events?.hasRows ?? false;
    processes.sample(
      { record, members: this.members, agents, activity, silent: records === 'silent', beats, eventBytes },
      now,
    );
    const headless = agents.length > 0 && agents.every((agent) => agent.headless);
    this.sight = {
      records: records === 'silent' && !processes.outputSeen ? 'unreadable' : records,
      beats,
      headless,
      asksUnseen:
        records === 'silent'
          ? processes.interactive
          : agents.some((agent) => agent.harness.asksUnseen && !agent.headless),
      tools: processes.tools,
      children: processes.children,
      cpuPercent: processes.harnessCpuPercent,
      stopped: processes.stopped,
      stream: this.stream.sight(activity),
      wokeAt,
      abandonedAt: this.launcher.abandonedAt(record, table, now.wall),
    };
    activity.lastLife = Math.max(activity.lastLife, this.sight.stream?.lastReceivedAt ?? 0);
    const wait = findWait(activity, this.sight, now.wall);
    if (wait) addPause(activity, wait.since, now.wall);
    if (!record.end) this.keeper.chart(now);
  }

  /** Fixes how the run stood when its ending began, before any event from after that is folded in. */
  private takeEvidence(nextEventAt: number): void {
    const { cause } = this.record;
    if (!cause || this.seen.evidence) return;
    const finished = cause.reason === 'exited' || cause.reason === 'failed-to-start';
    if (nextEventAt <= cause.at - (finished ? 0 : FILE_CLOCK_LAG)) return;
    const { records } = this.records.readability(cause.at);
    const evidence = takeEvidence(this.activity, { ...this.sight, records }, cause.at);
    const turnOpen =
      records === 'silent' ? !finished || !!this.record.end?.signal : evidence.turnOpen || this.records.cutShort;
    const unseen = records === 'silent' && !(this.seenAlive && this.processes.outputSeen);
    this.seen.evidence = unseen
      ? { turnOpen, unreadable: false }
      : { ...evidence, turnOpen, liveChildren: this.seenAlive ? evidence.liveChildren : undefined };
  }

  private judge({ settings, now }: SampleContext): void {
    const { record, activity, sight, seen } = this;
    const enforced = this.enforcer.enforce(now);
    if (record.end) {
      const found = findLeftoversAlert(this.members, record.end.at);
      const hadLeftovers = seen.alerts.at(-1)?.kind === 'leftovers';
      return void reconcileAlerts(seen.alerts, found ? [found] : [], hadLeftovers ? now.wall : record.end.at);
    }
    // While a run is being stopped, its alerts stay as they were.
    if (record.cause) return;
    const near = record.deadline && findDeadlineAlert(record.deadline, record.deadline.due - now.elapsed);
    const found = findAlerts({ activity, sight, settings, alerts: seen.alerts, now: now.wall });
    const all = [...enforced, ...found, ...this.loopFindings, ...(near ? [near] : [])];
    reconcileAlerts(
      seen.alerts,
      all.filter(({ kind }, index) => all.findIndex((each) => each.kind === kind) === index),
      now.wall,
    );
  }

  /** The machine slept from `from` to `to`. */
  noteSleep(from: number, to: number): void {
    addPause(this.activity, from, to);
    this.timeline.add({ kind: 'sleep', name: 'asleep', start: from, end: to });
    this.stream.forget();
  }

  noteClockChange(by: number): void {
    shiftTimes(this.activity, by);
    this.processes.tools.lastActiveAt += by;
    this.stream.forget();
  }

  entries(now: number): TimelineEntry[] {
    return [...this.timeline.entries(), ...this.records.openSpans(now), ...this.enforcer.openDeferrals()];
  }

  view(settings: Settings, now: Moment): Run {
    const { state, waitingOn } = findState(this.activity, this.sight, settings.warnSilence, now.wall);
    const present = {
      state,
      waitingOn: waitingOn && { what: waitingOn.what, since: iso(waitingOn.since) },
      unreadable: this.fault,
      ancestors: this.ancestors,
      log: logOf(this.record),
      processes: this.members.slice(0, 100).map((member) => viewProcess(member, now)),
    };
    return viewRun(this.record, this.seen, present, now);
  }
}
