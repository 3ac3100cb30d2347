// The monitor's heartbeat: each round reads what has changed, judges it, and tells the windows.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Moment } from '../../core/model/deadline';
import type { Change } from '../../core/model/change';
import type { Run } from '../../core/model/run';
import type { Settings } from '../../core/model/settings';
import { isTurnOpen, openRequests } from '../../core/activity/signs';
import { findNextLook } from '../../core/activity/stream';
import type { Notice, Snapshot } from '../../protocol/messages';
import { readConfig } from '../../store/config';
import { PATHS } from '../../store/paths';
import { elapsed, moment, sleepBetween } from '../../system/clock';
import { stampOf } from '../../system/files';
import { notifyDesktop, runOnAlert } from '../publish/announce';
import type { Client } from './client';
import { Loops } from '../observe/loops';
import { noticeOf } from '../publish/notices';
import { Problems } from './problems';
import { readKernel } from '../observe/traffic';
import type { LiveRun } from './live-run';
import { Runs } from './runs';

/** Changes that come closer together than this share a round. */
const SHORTEST_ROUND = 20;
const LOOPS_EVERY = 950;
/** A run's report shows this many of the loops that were joined to it. */
const LOOPS_KEPT = 10;
/** The two clocks drift apart by less than this between rounds. */
const CLOCK_CHANGE = 1000;
/** An answer waits this long for large files to be read and dead controllers to be replaced. */
const CATCH_UP = 5000;

/** And this long for a controller to say how a run that has just gone ended. */
const ENDING_WITHIN = 600;
/** And this long for shared servers' files to be read. */
const HOSTS_WITHIN = 2500;

export class Monitor {
  readonly clients = new Set<Client>();
  readonly problems = new Problems();
  readonly runs: Runs;
  readonly loops: Loops;
  settings: Settings = readConfig().settings;
  /** Called after each round. */
  onRound: () => void = () => undefined;
  private configStamp: string | null = null;
  private timer: NodeJS.Timeout | undefined;
  private last = moment();
  private nextAt = elapsed();
  private loopsAt = -Infinity;
  private looking: Promise<void> | null = null;
  private lookedAt = -Infinity;

  constructor() {
    this.runs = new Runs(this.problems, this.roundSoon, (run, changes) =>
      this.publish(run.view(this.settings, moment()), changes),
    );
    this.loops = new Loops(this.problems, () => {
      this.loopsAt = -Infinity;
      this.roundSoon();
    });
  }

  /** Whether there is anything to stay for. */
  get needed(): boolean {
    return (
      this.clients.size > 0 ||
      this.runs.elsewhere.undecided ||
      [...this.runs.live.values()].some((run) => run.isActive(Date.now()))
    );
  }

  readonly roundSoon = (): void => {
    const wait = Math.max(0, this.last.elapsed + SHORTEST_ROUND - elapsed());
    if (elapsed() + wait < this.nextAt) this.schedule(wait);
  };

  round(all = false): void {
    const now = moment();
    this.noteTimeJumps(now);
    this.rereadConfig();
    const loopsDue = all || now.elapsed - this.loopsAt >= LOOPS_EVERY || this.loops.behind;
    const known = this.runs.live.size;
    const joined = () => [...this.runs.live.values()].map((run) => run.loopFindings.length).join();
    let wait = this.runs.round(this.settings, now, all);
    if (loopsDue || this.runs.live.size !== known) {
      const before = joined();
      this.pollLoops(now);
      // A run repeats its loop's alerts, and must not lag behind them.
      if (joined() !== before) wait = this.runs.round(this.settings, now, true);
    }
    wait = Math.min(wait, this.lookAtStreams(now.wall), this.loops.behind ? 0 : Infinity);
    this.pushSnapshots();
    this.last = moment();
    this.schedule(wait);
    this.onRound();
  }

  /** Brings everything up to date, so that an answer reflects all that happened before its question. */
  async catchUp(): Promise<void> {
    const giveUp = elapsed() + CATCH_UP;
    const runs = () => [...this.runs.live.values()];
    const unsettled = () =>
      this.loops.behind ||
      (this.runs.hosted.hosts.pending && elapsed() < giveUp - CATCH_UP + HOSTS_WITHIN) ||
      runs().some(
        (run) =>
          run.behind || run.line.replacing || (run.awaitsEnding && elapsed() < giveUp - CATCH_UP + ENDING_WITHIN),
      );
    for (this.round(true); unsettled() && elapsed() < giveUp; this.round(true))
      await sleep(runs().some((run) => run.behind) ? 1 : 15);
  }

  /** Has every run's controller told of its sessions in shared servers. For a run that is `acted` on, the servers are asked. */
  async placeSessions(acted?: LiveRun): Promise<void> {
    const { hosted } = this.runs;
    const giveUp = elapsed() + HOSTS_WITHIN;
    if (acted) await hosted.verify(acted);
    this.round(true);
    // An answer that was on its way is from before the question, and a session that is over is let go only once it is read.
    for (let looks = 0; looks < 2 && hosted.hosts.servers.length + Number(hosted.hosts.pending) > 0; looks++) {
      for (; hosted.hosts.pending && elapsed() < giveUp; this.round()) await sleep(10);
      this.round(true);
    }
  }

  /** Reads the TCP counters for every run that has a request open. */
  lookNow(): Promise<void> {
    return (this.looking ??= (async () => {
      const kernel = await readKernel();
      const open = [...this.runs.live.values()].filter(
        ({ dossier }) => dossier.stream.awaited || openRequests(dossier.activity).length > 0,
      );
      await Promise.all(open.map((run) => run.lookAtTraffic(kernel)));
      this.lookedAt = Date.now();
      this.looking = null;
      this.round();
    })());
  }

  snapshotFor(client: Client): Snapshot {
    const now = moment();
    const runs = this.runs.shown().filter((run) => !run.record.end || run.hasRemains);
    const loops = this.loops.live.filter((file) => file.joinedTo !== null || client.covers(file.folder));
    return {
      runs: [...runs.map((run) => run.view(this.settings, now)), ...loops.flatMap((file) => file.view() ?? [])],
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
    this.timer = setTimeout(() => this.round(), wait);
  }

  private noteTimeJumps(now: Moment): void {
    const changed = now.wall - this.last.wall - (now.elapsed - this.last.elapsed);
    const slept = sleepBetween(this.nextAt, now.elapsed);
    if (slept > 0) this.runs.wokeAt = now.wall;
    if (Math.abs(changed) >= CLOCK_CHANGE) this.lookedAt = -Infinity;
    const from = Math.round(now.wall - (now.elapsed - this.last.elapsed));
    for (const run of this.runs.live.values()) {
      if (Math.abs(changed) >= CLOCK_CHANGE) run.observer.note({ type: 'clock', by: Math.round(changed) });
      if (slept > 0) run.observer.note({ type: 'sleep', from, to: now.wall });
      if (slept > 0 || Math.abs(changed) >= CLOCK_CHANGE) run.sampledAt = -Infinity;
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

  private pollLoops(now: Moment): void {
    this.loopsAt = now.elapsed;
    const roots = [...this.clients].flatMap((client) => client.roots);
    for (const root of roots) void this.search(root);
    const runs = [...this.runs.live.values()];
    const workers = runs.flatMap(({ record, dossier: { activity, signs } }) =>
      record.end || record.cwd === '' ? [] : { ...record, working: isTurnOpen(activity, signs) },
    );
    const joined = this.loops.poll(roots, workers, this.settings, now);
    for (const run of runs) {
      const files = joined.get(run.record.id) ?? [];
      const { account } = run.observer;
      const fresh = files.flatMap(({ id }) => (id === null || account.loops.includes(id) ? [] : id));
      account.loops = [...account.loops, ...fresh].slice(-LOOPS_KEPT);
      run.loopFindings = files.flatMap((file) => file.findings());
    }
    for (const file of this.loops.live) {
      const changes = file.takeChanges(now.wall);
      const view = changes.length > 0 && file.view();
      if (view) this.publish(view, changes);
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
    for (const { dossier, record } of this.runs.live.values()) {
      if (!record.stopping)
        wantedAt = Math.min(wantedAt, findNextLook(dossier, record, this.settings.warnSilence, this.lookedAt));
    }
    if (wantedAt > now) return wantedAt - now;
    void this.lookNow();
    return Infinity;
  }

  private publish(view: Run, changes: Change[]): void {
    for (const notice of changes.flatMap((change) => noticeOf(change, view, this.settings) ?? [])) {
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
