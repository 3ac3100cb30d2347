// Sees one run through to its end, whatever brings that: its own exit, its deadline, a signal or an order.
import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { EndReason, RunRecord } from '../core/model/record';
import { capLog } from '../store/log';
import { runFile } from '../store/paths';
import { elapsed } from '../system/clock';
import { attempt } from '../system/files';
import { knownMembers } from '../system/members';
import { findProcess, reader } from '../system/processes';
import { DeadlineKeeper } from './deadline-keeper';
import { type HeldRecord, unlessReplaced } from './held-record';
import { findUntold } from './hosted';
import { MonitorLink } from './monitor-link';
import { obey } from './obey';
import type { RelayLink } from './relay-link';
import { say } from './say';
import { onStopSignals } from './signals';
import { type Exit, findAll, stopRun } from './stop-run';
import type { Terminal } from './terminal';

const OWN_SIGNAL_WITHIN = 30;
/** A launcher's session is listed by its server within a second. */
const SESSION_LISTED_WITHIN = 5000;

interface Setting {
  terminal: Terminal | null;
  nohup?: boolean;
  /** Is told of a stop that was meant for the controller that has taken over. */
  onReplaced?: () => void;
}

export class Controller {
  readonly link: MonitorLink;
  readonly deadline: DeadlineKeeper;
  readonly terminal: Terminal | null;
  relay: RelayLink | null = null;
  private onStop: () => void = () => undefined;
  private afterExit: () => void = () => undefined;
  /** Set once a sweep has finished or the run is released, after which the deadline has nothing left to do. */
  private swept = false;

  constructor(
    readonly held: HeldRecord,
    { terminal, nohup = false, onReplaced }: Setting,
  ) {
    this.terminal = terminal;
    this.link = new MonitorLink(held, (order) => obey(order, this));
    this.deadline = new DeadlineKeeper(held, {
      matters: () => !this.stopped,
      onDue: (limit) => this.stopIfThere('ttl', limit),
      onWake: () => (terminal?.look(), this.capLog()),
    });
    onStopSignals((reason) => {
      unlessReplaced(() => this.stop(terminal?.hasJustClosed() ? 'hangup' : reason, null), onReplaced);
    }, nohup);
  }

  private get record(): RunRecord {
    return this.held.value;
  }

  get stopped(): boolean {
    return this.record.stopping !== null || this.swept;
  }

  /** Whether anything of the run remains for a controller to hold. */
  get unfinished(): boolean {
    return !this.record.end || this.hasLeftovers() || (this.record.finally?.lingers ?? false);
  }

  /**
   * Returns when the run has an end: its top process has gone by itself, or a stop has been verified.
   * It returns with none if a session of the run goes on in a shared server.
   */
  async superviseTop(gone: Promise<Exit>): Promise<void> {
    const stopped = this.whenStopped();
    this.deadline.start();
    if (this.record.end) return;
    const exit = await Promise.race([gone, stopped]);
    // A terminal that closes, or a signal to the whole group, can end the harness before we hear of it.
    const closed = exit !== null && this.terminal?.hasJustClosed();
    if (closed || exit?.signal === 'SIGTERM' || exit?.signal === 'SIGHUP')
      await Promise.race([stopped, sleep(OWN_SIGNAL_WITHIN)]);
    const untold = exit !== null && !(await this.learnSessions(exit)) && findUntold(this.record).length > 0;
    if (!exit || this.record.cause) return this.sweep(gone);
    if (untold || this.record.hosted.some(({ sure }) => sure)) {
      this.held.update({ topExit: { exitCode: exit.exitCode, signal: exit.signal } });
      return this.afterExit();
    }
    const members = attempt(() => knownMembers(findAll(this.record))) ?? this.record.members;
    const reason = closed && !this.record.topExit ? 'hangup' : exit.reason;
    this.held.advance({ type: 'gone', ...exit, reason }, { members, hosted: [] });
    this.afterExit();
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
      const members = attempt(() => findAll(this.record));
      if (members) this.held.update({ members: knownMembers(members) });
    }
  }

  /** Gives the run up: for good, or if it is unfinished to `successor`, or to whichever the monitor starts. */
  async release(successor: RunRecord['controller'] = null): Promise<void> {
    const { id, end, relay, finally: last, members } = this.record;
    this.held.update(this.unfinished ? { controller: successor } : { phase: 'ended' });
    this.swept = true;
    if (end && !relay && !last?.lingers) attempt(() => rmSync(runFile(id, 'secrets')));
    this.capLog();
    await Promise.all([this.link.finish(), this.relay?.request('serve', { processes: members })]);
  }

  /** A stop that a limit or a client asks for. A harness that has already gone ended first, though we have yet to be told. */
  stopIfThere(reason: EndReason, limit: number | null, now = false): void {
    const { top, cause, hosted } = this.record;
    if (cause || !top || hosted.length > 0 || !attempt(() => findProcess(top) === null))
      return this.stop(reason, limit, now);
    const stop = () => unlessReplaced(() => this.stop(reason, limit, now));
    this.afterExit = stop;
    setTimeout(stop, reader.interval);
  }

  private stop(reason: EndReason, limit: number | null, now = false): void {
    if (this.swept || (this.record.end && !this.hasLeftovers())) return;
    this.held.stage({ type: 'stop', reason, limit, forceDue: elapsed() + (now ? 0 : this.record.grace) });
    // It takes some milliseconds, for which a deadline's first signal does not wait.
    if (!this.record.end) this.terminal?.hush(reason === 'ttl');
    this.onStop();
  }

  private async sweep(gone: Promise<Exit> | null): Promise<void> {
    if (await stopRun(this.held, this.link, gone)) this.swept = true;
  }

  private hasLeftovers(): boolean {
    return !this.swept && this.record.members.some((member) => !member.shared);
  }

  /** A client can move its session into a shared server as it exits, and only the monitor can tell. False if that does not answer. */
  private async learnSessions({ exitCode }: Exit): Promise<boolean> {
    const { handsOver, topExit } = this.record;
    const awaited = () => handsOver === 'launcher' && exitCode === 0 && !topExit && this.record.hosted.length === 0;
    for (const giveUp = elapsed() + SESSION_LISTED_WITHIN; await this.link.placeSessions(); await sleep(100)) {
      if (awaited() && elapsed() < giveUp) continue;
      if (awaited()) say('its session was not found in the shared server, so no limit holds for it.');
      return true;
    }
    return false;
  }

  private whenStopped(): Promise<null> {
    return new Promise((resolve) => {
      this.onStop = () => resolve(null);
      if (this.record.stopping) resolve(null);
    });
  }

  private capLog(): void {
    const { id, logMaxBytes } = this.record;
    if (logMaxBytes > 0) attempt(() => capLog(runFile(id, 'log'), runFile(id, 'olderLog'), logMaxBytes));
  }
}
