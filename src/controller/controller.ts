// Holds one run's deadline, carries out stops, and records how the run ended.
import { setTimeout as sleep } from 'node:timers/promises';
import { changeDeadline, deadlineIn } from '../core/deadline';
import { formatDuration } from '../core/duration';
import type { EndingEvent } from '../core/ending';
import { UserError } from '../core/errors';
import { type Identity, isSame, type RunRecord } from '../core/record';
import type { EndReason } from '../core/run';
import type { Order, OrderResult } from '../protocol/orders';
import { capLog } from '../store/log';
import { runFile } from '../store/paths';
import { liveRecords, readSampled } from '../store/records';
import { elapsed, moment } from '../system/clock';
import { attempt } from '../system/files';
import { findMembers, findRunMembers, knownMember, type Member } from '../system/members';
import { ProcessTable } from '../system/process-table';
import { findProcess, reader } from '../system/processes';
import { DeadlineTimer } from './deadline-timer';
import { type HeldRecord, Replaced } from './held-record';
import { MonitorLink } from './monitor-link';
import type { Relay } from './relay';
import { sweep } from './sweep';
import { hasKeyboard, say } from './terminal';

export type Exit = Omit<EndingEvent & { type: 'gone' }, 'type'>;

const TOOL_GRACE = 3000;

export class Controller {
  readonly link: MonitorLink;
  relay: Relay | null = null;
  private readonly timer = new DeadlineTimer(
    () => this.record.deadline?.due ?? Infinity,
    (slept) => this.unlessReplaced(() => this.tick(slept)),
  );
  private onStop: () => void = () => undefined;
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

  /** Returns when the run has an end: its top process has gone by itself, or a stop has been verified. */
  async superviseTop(gone: Promise<Exit>): Promise<void> {
    const stopped = this.whenStopped();
    this.timer.tick();
    if (this.record.end) return;
    const exit = await Promise.race([gone, stopped]);
    if (!exit || this.record.cause) return this.sweep(gone);
    const members = attempt(() => this.scan(ProcessTable.read(), []))?.map(knownMember) ?? this.record.members;
    this.held.advance({ type: 'gone', ...exit }, { members });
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
      const members = attempt(() => this.scan(ProcessTable.read(), []));
      if (members) this.held.update({ members: members.map(knownMember) });
    }
  }

  /** Gives the run up: for good, or to the next controller if leftovers remain. */
  async release(): Promise<void> {
    this.held.update(this.hasLeftovers() ? { controller: null } : { released: true });
    this.swept = true;
    this.capLog();
    await this.link.finish();
  }

  private whenStopped(): Promise<null> {
    return new Promise((resolve) => {
      this.onStop = () => resolve(null);
      if (this.record.stopping) resolve(null);
    });
  }

  private tick(slept: number): void {
    if (slept > 0) this.held.update({ slept: this.record.slept + slept });
    const { deadline, grace, stopping } = this.record;
    if (!deadline || stopping || this.swept || elapsed() < deadline.due) return this.capLog();
    if (slept === 0 || deadline.overslept) return this.stop('ttl', deadline.ttl);
    this.held.update({ deadline: { ...deadlineIn(grace, moment(), deadline.ttl), overslept: true } });
    const { id } = this.record;
    say(
      `the deadline passed during sleep. The run stops in ${formatDuration(grace)} unless you extend it: stallwatch ttl ${id} +15m`,
    );
  }

  private stop(reason: EndReason, limit: number | null, now = false, askedAt = elapsed()): void {
    if (this.swept || (this.record.end && !this.hasLeftovers())) return;
    const event: EndingEvent = { type: 'stop', reason, limit, forceDue: elapsed() + (now ? 0 : this.record.grace) };
    const { top, cause } = this.record;
    // A harness that has already gone ended first, though we have yet to be told.
    if (!cause && top && elapsed() - askedAt < reader.interval && attempt(() => findProcess(top) === null)) {
      setTimeout(() => this.unlessReplaced(() => this.stop(reason, limit, now, askedAt)), 10);
      return;
    }
    this.held.advance(event);
    this.onStop();
  }

  private async sweep(gone: Promise<Exit> | null): Promise<void> {
    const { top, marker, stopping, origin, takeovers } = this.record;
    const { forced, left } = await sweep({
      top,
      marked: marker !== null && origin === 'launched' && takeovers === 0,
      scan: (table, known) => this.scan(table, known),
      forceDue: () => this.record.stopping?.due ?? 0,
      asked: stopping?.asked,
      beforeScan: () => this.held.assertHeld(),
      beforeAsking: (asked, members) => {
        const known = members.length > 0 ? members.map(knownMember) : this.record.members;
        this.held.update({ stopping: { due: this.record.stopping?.due ?? 0, asked }, members: known });
      },
    });
    const survived = left.some((member) => isSame(member, top));
    const exit = gone && !survived ? await Promise.race([gone, sleep(100, null)]) : null;
    this.swept = true;
    const event = { type: 'swept', forced, exitCode: exit?.exitCode ?? null, signal: exit?.signal ?? null } as const;
    this.held.advance(event, { members: left.map(knownMember), sweeps: this.record.sweeps + 1 });
  }

  scan(table: ProcessTable, known: Member[]): Member[] {
    const seen = attempt(() => readSampled(this.record.id));
    const sampled = { members: [...known, ...(seen?.members ?? [])], tags: seen?.tags ?? [] };
    return findRunMembers(table, this.record, sampled, liveRecords());
  }

  private obey(order: Order): OrderResult {
    const { cause, stopping, deadline, multiplexer, born, grace } = this.record;
    switch (order.kind) {
      case 'stop':
        this.stop(order.reason, order.limit, order.now);
        return null;
      case 'stop-after-turn':
        this.held.update({ afterTurn: this.record.afterTurn ?? Date.now() });
        return null;
      case 'ttl':
        if (stopping || this.swept) throw new UserError('The run is already being stopped.');
        this.held.update({ deadline: changeDeadline(deadline, order.change, moment()) });
        this.timer.tick();
        return null;
      case 'stop-tool': {
        const forceDue = elapsed() + Math.min(grace, TOOL_GRACE);
        const named = order.processes.map((identity: Identity) => ({ ...identity, name: '', shared: false }));
        const scan = (table: ProcessTable, known: Member[]) =>
          this.record.cause
            ? []
            : findMembers(table, { top: null, known: [...named, ...known], tags: [], born, multiplexer });
        void sweep({ top: null, marked: false, scan, forceDue: () => forceDue });
        return null;
      }
      case 'traffic':
        return this.relay?.traffic() ?? [];
      case 'reset':
        return !cause && (this.relay?.reset(order.port) ?? false);
    }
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
