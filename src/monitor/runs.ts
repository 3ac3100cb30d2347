// The live runs: those that controllers have recorded, and the harnesses found outside them.
import { basename, dirname } from 'node:path';
import type { Moment } from '../core/deadline';
import { identityOf, newRecord, type RunRecord } from '../core/record';
import { newSeen } from '../core/seen';
import type { Settings } from '../core/settings';
import { plainText } from '../core/text';
import { spentTokens } from '../core/tokens';
import { pruneHistory } from '../store/history';
import { liveIds, newRunId, readRecord, saveRecord, unlistLive } from '../store/records';
import { readSeen, writeSeen } from '../store/seen';
import { attempt } from '../system/files';
import { multiplexerOf } from '../system/markers';
import { here, locate } from '../system/place';
import type { ProcessInfo } from '../system/process-reader';
import { ProcessTable } from '../system/process-table';
import { reader } from '../system/processes';
import { Discovery, mayDiscover } from './discovery';
import { FileWatcher } from './file-watcher';
import type { Problems } from './problems';
import { type SampleContext, WatchedRun } from './watched-run';

/** After a wake, a controller may be a moment behind the monitor in resuming. */
const RESUMES_WITHIN = 1000;
const PRUNE_EVERY = 60_000;

export class Runs {
  readonly live = new Map<string, WatchedRun>();
  readonly table = new ProcessTable();
  readonly discovery = new Discovery();
  /** Counts changes to the history. */
  historyChanges = 0;
  wokeAt = -Infinity;
  private readonly eventsWatcher: FileWatcher;
  private owners = new Map<number, WatchedRun>();
  private sweptAt = -Infinity;
  private prunedAt = -Infinity;
  private readonly elsewhere = new Set<string>();

  constructor(
    private readonly problems: Problems,
    private readonly onChange: () => void,
    /** Given each run after each sample, the last one included. */
    private readonly onSample: (run: WatchedRun) => void,
    private readonly onLoad: (run: WatchedRun) => void,
  ) {
    this.eventsWatcher = new FileWatcher(problems, onChange);
  }

  ownerOf(pid: number): WatchedRun | undefined {
    return this.owners.get(pid);
  }

  /** Samples the runs that are due, or `all`, and gives how soon the next is. */
  tick(settings: Settings, now: Moment, all: boolean): number {
    const listed = this.problems.guard('processes', () => (this.table.refresh(), true));
    if (!listed) return reader.interval;
    const whole = this.discovery.update(this.table) || all || now.elapsed - this.sweptAt >= reader.interval - 50;
    if (whole) {
      this.sweptAt = now.elapsed;
      this.owners = new Map();
      this.discovery.forgetGone(this.table);
      this.load();
    }
    const runs = [...this.live.values()].sort((a, b) => b.record.born - a.record.born);
    const due = runs.filter((run) => whole || now.elapsed - run.sampledAt >= run.interval(reader.interval, now) - 10);
    for (const run of runs) if (run.records.events || due.includes(run)) run.reread();
    // An event with no time of its own is dated by when it is read, so that is done more often than the rest.
    for (const run of runs) if (!due.includes(run)) run.records.events?.poll(now.wall);
    const { table, discovery, owners, wokeAt } = this;
    const context = { table, discovery, owners, wokeAt, settings, now, records: runs.map((run) => run.record) };
    for (const run of due) this.sample(run, context);
    if (whole) this.discover(context);
    // A tool's processes are told by having started since its call, so there the event is read at once.
    const timed = runs.flatMap(
      ({ record, records }) => (record.limits.toolTimeout && records.events?.entry.path) || [],
    );
    this.eventsWatcher.watch(timed.map(dirname), timed);
    // A launched loop's harnesses come and go, and noticing one costs a single read.
    const usual = runs.some(({ record }) => record.origin !== 'discovered' && record.harness === 'other')
      ? reader.interval / 4
      : reader.interval;
    return Math.min(usual, ...[...this.live.values()].map((run) => run.interval(reader.interval, now)));
  }

  add(record: RunRecord): WatchedRun {
    const run = new WatchedRun(record, this.onChange);
    this.live.set(record.id, run);
    this.onLoad(run);
    return run;
  }

  /** Makes a run of a process that Stallwatch did not start. It is watch-only until it is given a controller. */
  enlist(info: ProcessInfo, harness: string, now: Moment, fields: Partial<RunRecord> = {}): WatchedRun {
    const cwd = reader.cwd(info.pid) ?? '';
    const record = newRecord({
      id: newRunId(),
      name: plainText(harness === 'other' ? info.name : [harness, basename(cwd)].filter(Boolean).join('-'), 100),
      harness,
      origin: 'discovered',
      cwd,
      place: here(),
      startedAt: Math.floor(now.wall - (now.elapsed - info.born)),
      born: info.born,
      top: identityOf(info),
      multiplexer: multiplexerOf(reader.environment(info.pid)),
      released: true,
      ...fields,
    });
    this.problems.guard('disk', () => saveRecord(record));
    return this.add(record);
  }

  private sample(run: WatchedRun, context: SampleContext): void {
    const { id } = run.record;
    const { now, settings } = context;
    // Repair comes first, so that no fault in watching a run can cost it its deadline.
    this.problems.guard(`repair ${id}`, () => {
      const { deadline, stopping, finally: last, released, sweeps } = run.record;
      // Its controller let it go, having missed what we have since found.
      if (released && deadline && sweeps === 0 && run.leftovers.length > 0)
        run.rewrite({ released: false, controller: null });
      const due =
        stopping !== null || now.elapsed >= Math.min(deadline?.due ?? Infinity, last?.lingers ? last.due : Infinity);
      run.line.ensure(run.record, due && now.wall - this.wokeAt > RESUMES_WITHIN);
    });
    const ended = run.seen.evidence !== null;
    this.problems.guard(`watch ${id}`, () => {
      run.sample(context);
      this.onSample(run);
      for (let outer = this.outerOf(run); outer; outer = this.outerOf(outer)) {
        outer.enforcer.spentInside.set(id, spentTokens(run.activity.tokens));
      }
    });
    if (run.record.end && !ended) this.historyChanges++;
    if (!run.isOver) return this.problems.guard(`save ${id}`, () => run.keeper.save(now));
    this.problems.guard(`save ${id}`, () => {
      run.keeper.close(now);
      this.live.delete(id);
      this.historyChanges++;
      if (now.elapsed - this.prunedAt > PRUNE_EVERY) this.prune(settings, now);
    });
  }

  private outerOf({ record }: WatchedRun): WatchedRun | undefined {
    return this.live.get(record.parent ?? '');
  }

  prune(settings: Settings, now: Moment): void {
    this.prunedAt = now.elapsed;
    // The caps of a broken config may be wider than the defaults.
    if (!this.problems.has('config')) pruneHistory(settings);
  }

  private load(): void {
    for (const id of liveIds()) {
      if (this.live.has(id) || this.elsewhere.has(id)) continue;
      this.problems.guard(`load ${id}`, () => {
        const record = readRecord(id);
        const place = record && locate(record.place);
        if (!record) unlistLive(id);
        else if (place === 'elsewhere') this.elsewhere.add(id);
        else this.add(place === 'here' ? record : forgetProcesses(record));
      });
    }
  }

  private discover(context: SampleContext): void {
    const { owners, settings, now, table } = context;
    const strangers = [...this.discovery.sightings.values()].filter(({ info }) => !owners.has(info.pid));
    for (const { info, harness, grace, cwd } of strangers.sort(
      (a, b) => a.info.born - b.info.born || a.info.pid - b.info.pid,
    )) {
      if (owners.has(info.pid) || !mayDiscover(cwd, settings.discoverIn) || !table.current(info.pid)) continue;
      if ([...this.live.values()].some(({ record }) => record.top?.pid === info.pid && !record.end)) continue;
      const run = this.enlist(info, harness.name, now, grace ? { grace } : {});
      this.sample(run, context);
    }
  }
}

/** After a reboot, a record's pids and start times could be anyone's. What is left for a controller is to close it. */
function forgetProcesses(record: RunRecord): RunRecord {
  const seen = attempt(() => readSeen(record.id)) ?? newSeen();
  writeSeen(record.id, { ...seen, members: [], tags: [] });
  const stopping = record.stopping && { due: 0, asked: [] };
  const outcome = record.finally?.outcome === 'running' ? 'unknown' : undefined;
  const last = record.finally && { ...record.finally, outcome: outcome ?? record.finally.outcome, lingers: false };
  const forgotten = {
    ...record,
    place: here(),
    top: null,
    controller: null,
    members: [],
    born: 0,
    stopping,
    finally: last,
  };
  saveRecord(forgotten);
  return forgotten;
}
