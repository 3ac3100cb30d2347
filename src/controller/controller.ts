// Holds one run's deadline, carries out stops, and records how the run ended.
import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { changeDeadline, changeRunLimits, deadlineIn } from '../core/model/deadline';
import { formatDuration } from '../core/model/duration';
import type { EndingEvent } from '../core/model/ending';
import type { Holding } from '../core/model/hosted';
import { UserError } from '../core/model/errors';
import { isSame } from '../core/model/identity';
import type { Deadline, EndReason, RunRecord } from '../core/model/record';
import type { Order } from '../core/model/orders';
import type { OrderResult } from '../protocol/messages';
import { testForHost } from '../harnesses/recognise';
import { capLog } from '../store/log';
import { runFile } from '../store/paths';
import { liveRecords, readSampled } from '../store/records';
import { elapsed, moment } from '../system/clock';
import { attempt } from '../system/files';
import { findMembers, findRunMembers, knownMembers, listed, type Member } from '../system/members';
import type { ProcessTable } from '../system/process-table';
import { findProcess, reader } from '../system/processes';
import { DeadlineTimer } from './deadline-timer';
import { type HeldRecord, Replaced } from './held-record';
import { endSessions, loadHosts } from './hosted';
import { MonitorLink } from './monitor-link';
import { withinOuterRun } from './nesting';
import type { Relay } from './relay';
import { scanSurely, sweep } from './sweep';
import { hasKeyboard, say } from './terminal';

export type Exit = Omit<EndingEvent & { type: 'gone' }, 'type'>;

const TOOL_GRACE = 3000;
const OWN_SIGNAL_WITHIN = 30;
/** A launcher's session is listed by its server within a second. */
const SESSION_LISTED_WITHIN = 5000;

export class Controller {
  readonly link: MonitorLink;
  relay: Relay | null = null;
  private readonly timer = new DeadlineTimer(
    () => this.record.deadline?.due ?? Infinity,
    (slept) => this.unlessReplaced(() => this.wake(slept)),
  );
  private onStop: () => void = () => undefined;
  private afterExit: () => void = () => undefined;
  /** Set once a sweep has finished or the run is released, after which the deadline has nothing left to do. */
  private swept = false;

  /** `onReplaced` is told of a stop that was meant for the controller that has taken over. */
  constructor(
    private readonly held: HeldRecord,
    onReplaced: () => void = () => undefined,
  ) {
    this.link = new MonitorLink(held, (order) => this.obey(order));
    const stop = () => this.unlessReplaced(() => this.stop('stopped', null), onReplaced);
    // The keyboard's signals reach the harness too, and are the harness's to answer.
    const stopUnlessTyped = () => hasKeyboard() || stop();
    process.on('SIGTERM', stop).on('SIGHUP', stop).on('SIGINT', stopUnlessTyped).on('SIGQUIT', stopUnlessTyped);
  }

  private get record(): RunRecord {
    return this.held.value;
  }

  /**
   * Returns when the run has an end: its top process has gone by itself, or a stop has been verified.
   * It returns with none if a session of the run goes on in a shared server. A top process that `launches` has left one.
   */
  async superviseTop(gone: Promise<Exit>, launches = false): Promise<void> {
    const stopped = this.whenStopped();
    this.timer.wake();
    if (this.record.end) return;
    const exit = await Promise.race([gone, stopped]);
    // A signal to the whole group, as when a terminal closes, can end the harness before it reaches us.
    if (exit?.signal === 'SIGTERM' || exit?.signal === 'SIGHUP')
      await Promise.race([stopped, sleep(OWN_SIGNAL_WITHIN)]);
    if (exit) await this.learnSessions(launches && exit.exitCode === 0);
    if (!exit || this.record.cause) return this.sweep(gone);
    if (this.record.hosted.some(({ sure }) => sure)) {
      this.held.update({ topExit: { exitCode: exit.exitCode, signal: exit.signal } });
      return this.afterExit();
    }
    const members = attempt(() => knownMembers(this.findAll())) ?? this.record.members;
    this.held.advance({ type: 'gone', ...exit }, { members, hosted: [] });
    this.afterExit();
  }

  hasLeftovers(): boolean {
    return !this.swept && this.record.members.some((member) => !member.shared);
  }

  /** Keeps what the run left behind under its TTL, until none is left or `until` comes. */
  async guardLeftovers(until?: Promise<unknown>): Promise<void> {
    const state = { over: false };
    const wake = until?.finally(() => (state.over = true)).catch(() => undefined);
    while (this.hasLeftovers() || this.record.stopping) {
      if (this.record.stopping) return this.sweep(null);
      if (state.over) return;
      await new Promise<unknown>((resolve) => {
        this.onStop = () => resolve(null);
        void wake?.then(resolve);
        setTimeout(resolve, reader.interval);
      });
      if (this.record.members.every((member) => attempt(() => findProcess(member) !== null) ?? true)) continue;
      const members = attempt(() => this.findAll());
      if (members) this.held.update({ members: knownMembers(members) });
    }
  }

  /** Gives the run up: for good, or to the next controller if anything of it remains. */
  async release(): Promise<void> {
    const unfinished = !this.record.end || this.hasLeftovers() || this.record.finally?.lingers;
    this.held.update(unfinished ? { controller: null } : { phase: 'ended' });
    this.swept = true;
    if (this.record.end && !this.record.relay && !this.record.finally?.lingers)
      attempt(() => rmSync(runFile(this.record.id, 'secrets')));
    this.capLog();
    await this.link.finish();
  }

  /** A client can move its session into a shared server as it exits, and only the monitor can tell. */
  private async learnSessions(expected: boolean): Promise<void> {
    const giveUp = elapsed() + SESSION_LISTED_WITHIN;
    await this.link.placeSessions();
    while (expected && this.record.hosted.length === 0 && elapsed() < giveUp) {
      await sleep(100);
      await this.link.placeSessions();
    }
    if (expected && this.record.hosted.length === 0)
      say('its session was not found in the shared server, so no limit holds for it.');
  }

  private whenStopped(): Promise<null> {
    return new Promise((resolve) => {
      this.onStop = () => resolve(null);
      if (this.record.stopping) resolve(null);
    });
  }

  private wake(slept: number): void {
    if (slept > 0) this.held.update({ slept: this.record.slept + slept });
    const { deadline, grace, stopping } = this.record;
    if (!deadline || stopping || this.swept || elapsed() < deadline.due) return this.capLog();
    if (slept === 0 || deadline.overslept) return this.stopIfThere('ttl', deadline.ttl);
    this.held.update({ deadline: { ...deadlineIn(grace, moment(), deadline.ttl), overslept: true } });
    const { id } = this.record;
    say(
      `the deadline passed during sleep. The run stops in ${formatDuration(grace)} unless you extend it: stallwatch ttl ${id} +15m`,
    );
  }

  /** A stop that a limit or a client asks for. A harness that has already gone ended first, though we have yet to be told. */
  private stopIfThere(reason: EndReason, limit: number | null, now = false): void {
    const { top, cause, hosted } = this.record;
    if (cause || !top || hosted.length > 0 || !attempt(() => findProcess(top) === null))
      return this.stop(reason, limit, now);
    const stop = () => this.unlessReplaced(() => this.stop(reason, limit, now));
    this.afterExit = stop;
    setTimeout(stop, reader.interval);
  }

  private stop(reason: EndReason, limit: number | null, now = false): void {
    if (this.swept || (this.record.end && !this.hasLeftovers())) return;
    this.held.stage({ type: 'stop', reason, limit, forceDue: elapsed() + (now ? 0 : this.record.grace) });
    this.onStop();
  }

  private async sweep(gone: Promise<Exit> | null, forcedBefore = false): Promise<void> {
    const { top, marker, stopping, origin, takeovers, hosted } = this.record;
    if (hosted.length > 0) this.held.confirm();
    // The tools of a session that goes on are left to it: their death would only prompt the model again.
    const first = hosted.length > 0 ? await endSessions(hosted) : { over: [], pending: [], unstopped: [] };
    const { forced, left } = await sweep({
      top,
      marked: marker !== null && origin === 'launched' && takeovers === 0,
      scan: (table, known) => this.scan(table, known, first.over),
      forceDue: () => this.record.stopping?.due ?? 0,
      asked: stopping?.asked,
      beforeScan: () => this.held.confirm(),
      beforeAsking: (asked, members) => {
        const known = members.length > 0 ? knownMembers(members) : this.record.members;
        this.held.update({ stopping: { due: this.record.stopping?.due ?? 0, asked }, members: known });
      },
    });
    const survived = left.some((member) => isSame(member, top));
    const exit = gone && !survived ? await Promise.race([gone, sleep(100, null)]) : null;
    await this.link.placeSessions();
    const isNew = ({ ref, sure }: Holding) =>
      !hosted.some((each) => each.ref.session === ref.session && each.sure === sure);
    if (this.record.hosted.some(isNew)) return this.sweep(gone, forced || forcedBefore);
    // The sweep, or a client's last words, can have begun another turn.
    const ended = first.over.filter(({ ref }) => !first.unstopped.some(({ session }) => session === ref.session));
    const second = await endSessions(ended);
    const unstopped = [...first.unstopped, ...second.unstopped];
    const pending = [...first.pending, ...second.pending];
    const changes = { members: knownMembers(left), sweeps: this.record.sweeps + 1, hosted: pending, unstopped };
    const { exitCode = null, signal = null } = this.record.topExit ?? exit ?? {};
    if (pending.length > 0) return this.held.update({ ...changes, topExit: { exitCode, signal } });
    this.swept = true;
    const survivors = left.filter((member) => !member.shared).length + unstopped.length;
    this.held.advance({ type: 'swept', forced: forced || forcedBefore, survivors, exitCode, signal }, changes);
  }

  findAll(): Member[] {
    return scanSurely((table) => this.scan(table, [], this.record.hosted));
  }

  private scan(table: ProcessTable, known: Member[], sessions: Holding[]): Member[] {
    const stored = attempt(() => readSampled(this.record.id));
    const sampled = { members: [...knownMembers(known), ...(stored?.members ?? [])], tags: stored?.tags ?? [] };
    const found = known.filter(({ inHost }) => inHost);
    const hosted = sessions.map((holding) => ({ ...holding, processes: [...holding.processes, ...found] }));
    return listed(findRunMembers(table, { ...this.record, hosted }, sampled, liveRecords(this.record.id), testForHost));
  }

  private obey(order: Order): OrderResult {
    const { cause, stopping, deadline, multiplexer, born, grace } = this.record;
    switch (order.kind) {
      case 'stop':
        this.stopIfThere(order.reason, order.limit, order.now);
        return null;
      case 'stop-after-turn':
        this.held.update({ afterTurn: this.record.afterTurn ?? Date.now() });
        return null;
      case 'cancel-stop':
        this.held.update({ afterTurn: null });
        return null;
      case 'ttl':
        if (stopping || this.swept) throw new UserError('The run is already being stopped.');
        this.setDeadline(withinOuterRun(this.record, changeDeadline(deadline, order.change, moment())));
        return null;
      case 'limits':
        if (stopping || this.swept) throw new UserError('The run is already being stopped.');
        this.held.update({ limits: changeRunLimits(this.record, order.changes) });
        return null;
      case 'hosted':
        if (order.hosted.length > 0) loadHosts().catch(() => undefined);
        if (!this.record.end) this.held.update({ hosted: order.hosted });
        return null;
      case 'stop-tool': {
        const forceDue = elapsed() + Math.min(grace, TOOL_GRACE);
        const named = order.processes.map((identity) => ({ ...identity, name: '', shared: false }));
        const scan = (table: ProcessTable, known: Member[]) =>
          this.record.cause
            ? []
            : findMembers(table, {
                top: null,
                known: [...named, ...known],
                tags: [],
                born,
                multiplexer,
                isHost: testForHost,
              });
        void sweep({ top: null, marked: false, scan, forceDue: () => forceDue });
        return null;
      }
      case 'traffic':
        return this.relay?.traffic() ?? [];
      case 'reset':
        return !cause && (this.relay?.reset(order.port) ?? false);
    }
  }

  private setDeadline(deadline: Deadline | null): void {
    this.held.update({ deadline });
    this.timer.wake();
  }

  private capLog(): void {
    const { id, logMaxBytes } = this.record;
    if (logMaxBytes > 0) attempt(() => capLog(runFile(id, 'log'), runFile(id, 'olderLog'), logMaxBytes));
  }

  private unlessReplaced(act: () => void, otherwise?: () => void): void {
    try {
      act();
    } catch (error) {
      if (!(error instanceof Replaced)) throw error;
      otherwise?.();
    }
  }
}
