// The monitor's heartbeat: each tick reads what has changed, judges it, and tells the windows.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Moment } from '../core/deadline';
import { type Run, standingAlerts } from '../core/run';
import type { Settings } from '../core/settings';
import { findWait, openRequests } from '../core/sight';
import type { Notice, Snapshot } from '../protocol/messages';
import { readConfig } from '../store/config';
import { PATHS } from '../store/paths';
import { elapsed, moment, sleepBetween } from '../system/clock';
import { stampOf } from '../system/files';
import { notifyDesktop, runOnAlert } from './announce';
import type { Client } from './client';
import { Loops } from './loops';
import { NEWS_FOR, Notices } from './notices';
import { Problems } from './problems';
import { readKernel } from './run-stream';
import { Runs } from './runs';
import type { WatchedRun } from './watched-run';

/** Changes that come closer together than this share a tick. */
const SHORTEST_TICK = 20;
const LOOPS_EVERY = 950;
/** The two clocks drift apart by less than this between ticks. */
const CLOCK_CHANGE = 1000;
/** An answer waits this long for large files to be read and dead controllers to be replaced. */
const CATCH_UP = 5000;

/** And this long for a controller to say how a run that has just gone ended. */
const VERDICT_WITHIN = 600;

export class Monitor {
  readonly clients = new Set<Client>();
  readonly problems = new Problems();
  readonly runs: Runs;
  readonly loops: Loops;
  settings: Settings = readConfig().settings;
  /** Called after each tick. */
  onTick: () => void = () => undefined;
  private readonly notices = new Notices();
  private configStamp: string | null = null;
  private timer: NodeJS.Timeout | undefined;
  private last = moment();
  private nextAt = elapsed();
  private loopsAt = -Infinity;
  private looking: Promise<void> | null = null;
  private lookedAt = -Infinity;

  constructor() {
    const load = (run: WatchedRun) => this.notices.assumeTold(run, run.seen.alerts, run.seen.evidence !== null);
    this.runs = new Runs(this.problems, this.tickSoon, (run) => this.announceRun(run), load);
    this.loops = new Loops(this.problems, () => {
      this.loopsAt = -Infinity;
      this.tickSoon();
    });
  }

  /** Whether there is anything to stay for. */
  get needed(): boolean {
    return this.clients.size > 0 || [...this.runs.live.values()].some((run) => run.isActive(Date.now()));
  }

  readonly tickSoon = (): void => {
    const wait = Math.max(0, this.last.elapsed + SHORTEST_TICK - elapsed());
    if (elapsed() + wait < this.nextAt) this.schedule(wait);
  };

  tick(all = false): void {
    const now = moment();
    this.noteTimeJumps(now);
    this.rereadConfig();
    const loopsDue = all || now.elapsed - this.loopsAt >= LOOPS_EVERY || this.loops.behind;
    const known = this.runs.live.size;
    const joined = () => [...this.runs.live.values()].map((run) => run.loopFindings.length).join();
    let wait = this.runs.tick(this.settings, now, all);
    if (loopsDue || this.runs.live.size !== known) {
      const before = joined();
      this.tickLoops(now);
      // A run repeats its loop's alerts, and must not lag behind them.
      if (joined() !== before) wait = this.runs.tick(this.settings, now, true);
    }
    wait = Math.min(wait, this.lookAtStreams(now.wall), this.loops.behind ? 0 : Infinity);
    this.pushSnapshots();
    this.last = moment();
    this.schedule(wait);
    this.onTick();
  }

  /** Brings everything up to date, so that an answer reflects all that happened before its question. */
  async catchUp(): Promise<void> {
    const giveUp = elapsed() + CATCH_UP;
    const runs = () => [...this.runs.live.values()];
    const unsettled = () =>
      this.loops.behind ||
      runs().some(
        (run) =>
          run.records.behind ||
          run.line.replacing ||
          (run.awaitsVerdict && elapsed() < giveUp - CATCH_UP + VERDICT_WITHIN),
      );
    for (this.tick(true); unsettled() && elapsed() < giveUp; this.tick(true))
      await sleep(runs().some((run) => run.records.behind) ? 1 : 15);
  }

  /** Reads the TCP counters for every run that has a request open. */
  lookNow(): Promise<void> {
    return (this.looking ??= (async () => {
      const kernel = await readKernel();
      const open = [...this.runs.live.values()].filter(
        (run) => run.stream.awaited || openRequests(run.activity).length > 0,
      );
      await Promise.all(
        open.map(async (run) => {
          await run.stream.look(kernel, run.record, run.line, run.processes.harnessPids, run.processes.tools.count > 0);
          run.sampledAt = -Infinity;
        }),
      );
      this.lookedAt = Date.now();
      this.looking = null;
      this.tick();
    })());
  }

  snapshotFor(client: Client): Snapshot {
    const now = moment();
    const runs = [...this.runs.live.values()].filter((run) => !run.record.end || run.leftovers.length > 0);
    const loops = this.loops.live.filter((file) => file.joinedTo !== null || client.covers(file.folder));
    return {
      runs: [...runs.map((run) => run.view(this.settings, now)), ...loops.flatMap((file) => file.view(now) ?? [])],
      problems: this.problems.list(),
      historyVersion: `${process.pid}.${this.runs.historyChanges + this.loops.historyChanges}`,
    };
  }

  readonly pushSnapshots = (): void => {
    for (const client of this.clients) client.push(() => this.snapshotFor(client));
  };

  private schedule(wait: number): void {
    clearTimeout(this.timer);
    this.nextAt = elapsed() + wait;
    this.timer = setTimeout(() => this.tick(), wait);
  }

  private noteTimeJumps(now: Moment): void {
    const changed = now.wall - this.last.wall - (now.elapsed - this.last.elapsed);
    const slept = sleepBetween(this.nextAt, now.elapsed);
    if (slept > 0) this.runs.wokeAt = now.wall;
    if (Math.abs(changed) >= CLOCK_CHANGE) this.lookedAt = -Infinity;
    for (const run of this.runs.live.values()) {
      if (Math.abs(changed) >= CLOCK_CHANGE) run.noteClockChange(Math.round(changed));
      if (slept > 0) run.noteSleep(Math.round(now.wall - (now.elapsed - this.last.elapsed)), now.wall);
    }
  }

  private rereadConfig(): void {
    const stamp = stampOf(PATHS.config);
    if (stamp === this.configStamp) return;
    this.configStamp = stamp;
    const { settings, problems } = readConfig();
    this.settings = settings;
    this.problems.set('config', problems);
  }

  private tickLoops(now: Moment): void {
    this.loopsAt = now.elapsed;
    const roots = [...this.clients].flatMap((client) => client.roots);
    for (const root of roots) void this.search(root);
    this.loops.tick(roots, [...this.runs.live.values()], this.settings, now);
    for (const file of this.loops.live) {
      const view = file.alerts.length > 0 && !file.behind ? file.view(now) : null;
      if (view) this.announce(file, view, null);
    }
  }

  async search(root: Client['roots'][number]): Promise<void> {
    await root.search(this.settings.traces, elapsed()).catch((error: unknown) => {
      this.problems.set('traces', [`The traces under ${root.path} cannot be searched for: ${String(error)}`]);
    });
  }

  /** Starts a look if one is due, and gives how soon the next is. */
  private lookAtStreams(now: number): number {
    let wantedAt = Infinity;
    for (const { stream, activity, record } of this.runs.live.values()) {
      if (!record.stopping)
        wantedAt = Math.min(wantedAt, stream.wantedAt(activity, record, this.settings.warnSilence, this.lookedAt));
    }
    if (wantedAt > now) return wantedAt - now;
    void this.lookNow();
    return Infinity;
  }

  private announceRun(run: WatchedRun): void {
    if (run.records.behind) return;
    const turns = [...run.activity.threads].flatMap(({ lastTurn, turn }) => (lastTurn?.human && !turn ? lastTurn : []));
    const lastTurn = turns.sort((a, b) => b.until - a.until)[0] ?? null;
    const { seen, record, activity, sight } = run;
    const calm = !record.end && standingAlerts(seen).length === 0 && !findWait(activity, sight, Date.now());
    if (!calm || (lastTurn && Date.now() - lastTurn.until < NEWS_FOR))
      this.announce(run, run.view(this.settings, moment()), lastTurn);
  }

  private announce(owner: object, view: Run, lastTurn: { since: number; until: number } | null): void {
    for (const notice of this.notices.find(owner, view, lastTurn, this.settings, Date.now())) {
      // What can be done about a loop is done to the run that works on it.
      notice.run = this.runs.live.get(view.joinedTo ?? '')?.view(this.settings, moment()) ?? view;
      if (notice.alert && this.settings.onAlert) runOnAlert(this.settings.onAlert, notice, this.problems);
      if (!notice.alert || this.settings.notifyAlerts) this.deliver(notice);
    }
  }

  /** To one window: the one with the focus, else the run's own, else the last that had it. */
  private deliver(notice: Notice): void {
    const rank = (client: Client) => Number(client.focused) * 2 + Number(client.covers(notice.run.cwd));
    const windows = [...this.clients].filter((client) => client.window);
    const [best] = windows.sort((a, b) => rank(b) - rank(a) || b.focusedAt - a.focusedAt);
    best?.connection.request('notice', notice).catch(() => undefined);
    if (!best?.focused && this.settings.notifyDesktop) notifyDesktop(notice.text);
  }
}
