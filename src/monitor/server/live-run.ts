// One live run in the monitor. Each sample is observed, judged, and then applied.
import { findState } from '../../core/activity/signs';
import type { Finding } from '../../core/judge/alerts';
import { hasOpenTurn, standIns } from '../../core/judge/conversations';
import { accountFor, type Dossier, listOpenSpans, openDossier } from '../../core/judge/dossier';
import { conclude, judge } from '../../core/judge/judge';
import { type Account, newAccount } from '../../core/model/account';
import type { Change } from '../../core/model/change';
import type { Moment } from '../../core/model/deadline';
import { HOUR, SECOND } from '../../core/model/duration';
import { judgedLimits, type StreamLimit } from '../../core/model/limits';
import type { Holding } from '../../core/model/hosted';
import type { Order } from '../../core/model/orders';
import { isSame } from '../../core/model/identity';
import type { RunRecord } from '../../core/model/record';
import type { Run } from '../../core/model/run';
import type { Settings } from '../../core/model/settings';
import type { TimelineEntry } from '../../core/model/timeline';
import { viewRun } from '../../core/present/view';
import { closeRun, logOf } from '../../store/history';
import { runFile } from '../../store/paths';
import { readRecord, restoreRecord, saveRecord } from '../../store/records';
import { attempt, stampOf } from '../../system/files';
import { type Member, viewProcess } from '../../system/members';
import { ControllerLine } from '../control/controller-line';
import { markSpared } from '../control/spared';
import type { Placed } from '../discovery/placement';
import { reclaim, RECLAIM_EVERY } from '../observe/events-file';
import type { RunSessions } from '../observe/run-sessions';
import { RunObserver, type Survey } from '../observe/run-observer';
import { type KernelReading, sortTraffic } from '../observe/traffic';
import { holdingOf, nameRun } from './enlist';
import { Keeper } from '../publish/keeper';

export class LiveRun {
  readonly observer: RunObserver;
  readonly dossier: Dossier;
  readonly line: ControllerLine;
  /** The alerts of the loops that are joined to it. */
  loopFindings: Finding[] = [];
  /** Its sessions in shared servers. Null until those that its record names have been looked for. */
  placed: Placed[] | null;
  /** On the elapsed clock. */
  sampledAt = -Infinity;
  /** When a stop after the turn was last withdrawn. */
  cancelledAt = -Infinity;
  private readonly keeper: Keeper;
  private stamp = '';

  constructor(
    public record: RunRecord,
    allSessions: Set<RunSessions>,
    onChange: () => void,
  ) {
    this.placed = record.hosted.length > 0 && !record.end ? null : [];
    this.keeper = new Keeper(record.id);
    this.dossier = openDossier(record.startedAt, this.keeper.stored, Date.now());
    this.observer = new RunObserver(record, this.keeper.stored ?? newAccount(), allSessions);
    this.line = new ControllerLine(onChange);
  }

  get leftovers(): Member[] {
    return this.observer.members.filter((member) => !member.shared);
  }

  /** Something that it may have left still runs, other than a shared server. */
  get hasRemains(): boolean {
    return this.leftovers.length + this.observer.strays.length > 0;
  }

  get behind(): boolean {
    return this.observer.harnesses.behind;
  }

  /** Its top process and hosted sessions have gone, and its controller has yet to say how. */
  get awaitsEnding(): boolean {
    const { cause, top } = this.record;
    if (cause || this.placed?.length !== 0) return false;
    return top === null ? this.record.hosted.length > 0 : !this.observer.members.some((member) => isSame(member, top));
  }

  get isOver(): boolean {
    return this.record.phase === 'ended' && !this.hasRemains && !this.behind;
  }

  /** Whether the monitor should stay for it. */
  isActive(now: number): boolean {
    const { phase } = this.record;
    return phase === 'held' || (phase === 'watched' && now - this.dossier.activity.lastProgress < HOUR);
  }

  /** Takes a copy of the record, from the controller or the disk, unless it is older than ours. */
  accept(record: RunRecord | null): void {
    if (!record || record.revision <= this.record.revision) return;
    this.record = record;
    this.sampledAt = -Infinity;
  }

  reread(): void {
    const stamp = this.record.phase === 'held' ? stampOf(runFile(this.record.id, 'record')) : this.stamp;
    if (stamp !== this.stamp) this.accept(attempt(() => readRecord(this.record.id)));
    this.stamp = stamp;
  }

  /** Makes a run that has no controller one that is to be given one. */
  hold(now: Moment): void {
    const { phase, origin } = this.record;
    attempt(() => this.save(now));
    this.rewrite({
      phase: 'held',
      controller: null,
      origin: phase === 'watched' && origin === 'discovered' ? 'adopted' : origin,
    });
  }

  /** How soon it should be sampled again, given the usual interval. */
  interval(usual: number, now: Moment): number {
    const { limits, afterTurn, deadline, startedAt } = this.record;
    if (this.behind) return 0;
    // A harness in a loop may be there for a third of a second, and its session can be found only while it is.
    const unplacedFor = Math.abs(now.wall - this.observer.harnesses.unplacedSince);
    if (unplacedFor < 10 * SECOND) return usual / (unplacedFor < 2 * SECOND ? 25 : 4);
    const ending =
      Math.abs(now.wall - startedAt) < 2 * SECOND || (deadline !== null && deadline.due - now.elapsed < 2 * SECOND);
    const justStopped = now.wall - (this.dossier.signs.stopped?.since ?? 0) < SECOND;
    return ending || justStopped || afterTurn !== null || judgedLimits(limits).length > 0 ? usual / 4 : usual;
  }

  sample(survey: Survey, settings: Settings): Change[] {
    const { observer, dossier, keeper, line, loopFindings } = this;
    const before = observer.found;
    this.sampledAt = survey.now.elapsed;
    const hosted = this.recordHosted(survey.now);
    const observed = { ...this.record, hosted };
    const observation = observer.observe(observed, survey, {
      placed: this.record.end ? [] : this.placed,
      connected: line.isConnected(this.record),
      loopFindings,
      notes: keeper.notes,
      hasOpenTurn: (slot) => hasOpenTurn(dossier.conversations, slot),
    });
    const { record, orders, entries, changes } = judge(dossier, observation, settings);

    markSpared(record, before, observer.found);
    if (record !== observed) this.rewrite({ ...record, members: observer.account.members });
    for (const order of orders) void this.send(order);
    keeper.add(entries);
    attempt(() => this.reclaimEvents(survey.now));
    return changes;
  }

  /** Says whether the controller did as it was told. How a reset went is a fact for the next sample. */
  async send(order: Order): Promise<boolean> {
    const at = Date.now();
    const done = await this.line.order(order).then(
      (result) => result !== false,
      () => false,
    );
    if (order.kind !== 'reset') return done;
    const cause = {
      is: 'reset',
      limit: order.limit,
      value: this.record.limits[order.limit as StreamLimit] ?? 0,
    } as const;
    this.observer.note({ type: 'reset', at, done, cause });
    this.sampledAt = -Infinity;
    return done;
  }

  async lookAtTraffic(kernel: KernelReading): Promise<void> {
    const tunnels = this.record.relay ? await this.line.order({ kind: 'traffic' }).catch(() => null) : [];
    this.observer.note(sortTraffic(kernel, Array.isArray(tunnels) ? tunnels : null, this.dossier.processes));
    this.sampledAt = -Infinity;
  }

  saveIfDue(now: Moment): void {
    const { members } = this.observer;
    const unmarked = this.record.marker === null || members.some((member) => member.shared);
    const pids = new Set(members.map(({ pid }) => pid));
    const orphans = this.record.phase === 'held' ? members.filter(({ ppid }) => unmarked || !pids.has(ppid)) : [];
    this.keeper.saveIfDue(
      this.account(now),
      orphans.map(({ pid }) => pid),
      now,
    );
  }

  save(now: Moment): void {
    this.keeper.save(this.account(now), now);
  }

  /** Moves a run that is over into the history. */
  close(now: Moment): void {
    const endedAt = this.record.end?.at ?? now.wall;
    this.keeper.add(conclude(this.dossier, this.observer.harnesses.close(endedAt), endedAt));
    // The controller's last word may have come only over the socket, on a disk that has since made room.
    restoreRecord(this.record, (stored) => stored.revision !== this.record.revision);
    this.save(now);
    closeRun(this.record.id, endedAt);
  }

  entries(now: number): TimelineEntry[] {
    return [...this.keeper.entries(), ...listOpenSpans(this.dossier, now)];
  }

  view(settings: Settings, now: Moment): Run {
    const { activity, signs, fault } = this.dossier;
    const present = {
      ...findState(activity, signs, settings.warnSilence, now.wall),
      unreadable: fault,
      pid: this.observer.pid,
      ancestors: this.observer.ancestors,
      log: logOf(this.record),
      processes: [
        ...this.observer.members.slice(0, 100).map((member) => viewProcess(member, now)),
        ...this.observer.strays
          .slice(0, 100)
          .map((stray) => ({ ...viewProcess({ ...stray, shared: true }, now), likely: true as const })),
      ],
    };
    return viewRun(this.record, this.account(now), present, now);
  }

  /** Brings the record's hosted sessions up to date, through the controller if there is one, and gives them. */
  private recordHosted(now: Moment): Holding[] {
    const { record, placed } = this;
    if (!placed || record.end) return record.hosted;
    const hosted = placed.map((each) => holdingOf(each, record, now));
    if (JSON.stringify(hosted) === JSON.stringify(record.hosted)) return hosted;
    const cwd = placed.findLast(({ sure }) => sure)?.session.cwd ?? record.cwd;
    if (record.phase === 'watched') this.rewrite({ hosted, cwd, name: nameRun(record.harness, cwd) });
    else if (this.line.isConnected(record)) void this.send({ kind: 'hosted', hosted });
    return hosted;
  }

  /** Gives back the disk that the events read so far take up, once what a restart would need of them has been saved. */
  private reclaimEvents(now: Moment): void {
    const { events } = this.observer.harnesses;
    const transcript = events?.transcripts[0];
    if (
      !transcript ||
      !this.keeper.saves ||
      transcript.offset - (transcript.entry.checkpoint?.offset ?? 0) < RECLAIM_EVERY
    )
      return;
    const { entry } = transcript;
    transcript.checkpoint(standIns(this.dossier, entry.slot, events.session.key));
    this.save(now);
    reclaim(entry.path, transcript.offset);
  }

  private account({ wall }: Moment): Account {
    const watchedUntil = judgedLimits(this.record.limits).length > 0 ? wall - (wall % SECOND) : null;
    return { ...accountFor(this.dossier, this.observer.account), watchedUntil };
  }

  /** Only for a record that no controller holds. A disk that fails holds up nothing, and is reported at the next save. */
  private rewrite(changes: Partial<RunRecord>): void {
    this.record = { ...this.record, ...changes, revision: this.record.revision + 1 };
    attempt(() => saveRecord(this.record));
  }
}
