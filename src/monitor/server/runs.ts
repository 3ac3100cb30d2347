// The live runs: those that controllers have recorded, and the harnesses found outside them.
import { dirname } from 'node:path';
import type { Moment } from '../../core/model/deadline';
import { type Identity, isSame } from '../../core/model/identity';
import type { RunRecord } from '../../core/model/record';
import type { Change } from '../../core/model/change';
import type { Settings } from '../../core/model/settings';
import { spentTokens } from '../../core/model/tokens';
import { describeNote } from '../../core/present/fact-words';
import { deleteRun, pruneHistory } from '../../store/history';
import { runFile } from '../../store/paths';
import { liveIds, readRecord, saveRecord, unlistLive } from '../../store/records';
import { readAccount, writeAccount } from '../../store/accounts';
import { attempt } from '../../system/files';
import { here, locate } from '../../system/place';
import { ProcessTable } from '../../system/process-table';
import { reader } from '../../system/processes';
import { Discovery, isAgent, mayDiscover } from '../discovery/discovery';
import { sessionKey } from '../discovery/placement';
import { Elsewhere } from './elsewhere';
import { noteCleanedUp, ShownLeftovers } from './leftovers';
import { recordProcess, recordSession } from './enlist';
import { HostedRuns } from './hosted-runs';
import { FileWatcher } from '../observe/file-watcher';
import type { Problems } from './problems';
import type { RunSessions } from '../observe/run-sessions';
import type { Survey } from '../observe/run-observer';
import { LiveRun } from './live-run';

/** After a wake, a controller may be a moment behind the monitor in resuming. */
const RESUMES_WITHIN = 1000;
const HOSTS_ANSWER_IN = 30;
const PRUNE_EVERY = 60_000;

export class Runs {
  readonly live = new Map<string, LiveRun>();
  readonly table = new ProcessTable();
  readonly discovery = new Discovery();
  readonly hosted: HostedRuns;
  /** Counts changes to the history. */
  historyChanges = 0;
  wokeAt = -Infinity;
  private readonly sessions = new Set<RunSessions>();
  private readonly eventsWatcher: FileWatcher;
  private owners = new Map<number, string>();
  private sweptAt = -Infinity;
  private prunedAt = -Infinity;
  readonly elsewhere = new Elsewhere(() => this.historyChanges++);
  readonly shownLeftovers = new ShownLeftovers();

  constructor(
    private readonly problems: Problems,
    private readonly onChange: () => void,
    private readonly publish: (run: LiveRun, changes: Change[]) => void,
  ) {
    this.hosted = new HostedRuns(this.table, () => {
      this.sweptAt = -Infinity;
      onChange();
    });
    this.eventsWatcher = new FileWatcher(problems, onChange);
  }

  /** The live runs, but for clean-ups, and for clients whose sessions are runs of their own. */
  shown(): LiveRun[] {
    return [...this.live.values()].filter(
      ({ record }) => record.origin !== 'cleanup' && !this.hosted.isShadowed(record.id),
    );
  }

  /** The id of the run that has a process. */
  ownerOf(pid: number): string | undefined {
    return this.owners.get(pid);
  }

  /** Samples the runs that are due, or `all`, and gives how soon the next is. */
  round(settings: Settings, now: Moment, all: boolean): number {
    const listed = this.problems.guard('processes', () => (this.table.refresh(), true));
    if (!listed) return reader.interval;
    const whole = this.discovery.update(this.table) || all || now.elapsed - this.sweptAt >= reader.interval - 50;
    const { hosts } = this.hosted;
    const hostsDue = whole || hosts.pending;
    if (whole) {
      this.sweptAt = now.elapsed;
      this.discovery.forgetGone(this.table);
      this.load(now);
      if (this.shownLeftovers.anyGone(this.table)) this.historyChanges++;
    }
    // A run's session must be known to go on in a server before its client is found to have gone.
    if (hostsDue) this.problems.guard('hosts', () => this.lookAtHosts(now));
    if (whole) this.owners = new Map();
    const runs = [...this.live.values()].sort((a, b) => b.record.born - a.record.born);
    const due = runs.filter((run) => whole || now.elapsed - run.sampledAt >= run.interval(reader.interval, now) - 10);
    for (const run of runs) if (run.observer.harnesses.events || due.includes(run)) run.reread();
    // An event with no time of its own is dated by when it is read, so that is done more often than the rest.
    for (const { observer, record } of runs.filter((run) => !due.includes(run))) {
      observer.note(...observer.harnesses.readEvents(record, now.wall));
    }
    const { table, discovery, owners, wokeAt } = this;
    const survey = { table, discovery, hosts, owners, wokeAt, now, records: runs.map((run) => run.record) };
    for (const run of due) this.sample(run, survey, settings);
    if (whole) this.discover(survey, settings);
    if (hostsDue) this.problems.guard('sessions', () => this.discoverSessions(survey, settings));
    // A tool's processes are told by having started since its call, so there the event is read at once.
    const timed = runs.flatMap(({ record, observer }) =>
      record.limits.toolTimeout && observer.harnesses.events ? runFile(record.id, 'events') : [],
    );
    this.eventsWatcher.watch(timed.map(dirname), timed);
    // A launched loop's harnesses come and go, and noticing one costs a single read.
    const usual = runs.some(({ record }) => record.origin !== 'discovered' && record.harness === 'other')
      ? reader.interval / 4
      : reader.interval;
    return Math.min(
      hosts.pending ? HOSTS_ANSWER_IN : usual,
      ...[...this.live.values()].map((run) => run.interval(reader.interval, now)),
    );
  }

  add(record: RunRecord): LiveRun {
    const run = new LiveRun(record, this.sessions, this.onChange);
    this.live.set(record.id, run);
    return run;
  }

  /** Makes a run of what Stallwatch did not start. It is watch-only until it is given a controller. */
  enlist(record: RunRecord): LiveRun {
    this.problems.guard('disk', () => saveRecord(record));
    return this.add(record);
  }

  private sample(run: LiveRun, survey: Survey, settings: Settings): void {
    const { id } = run.record;
    const { now } = survey;
    // Repair comes first, so that no fault in watching a run can cost it its deadline.
    this.problems.guard(`repair ${id}`, () => {
      const { deadline, stopping, finally: last, phase, sweeps } = run.record;
      // Its controller let it go, having missed what we have since found.
      if (phase === 'ended' && deadline && sweeps === 0 && run.leftovers.length > 0) run.hold(now);
      const due =
        stopping !== null || now.elapsed >= Math.min(deadline?.due ?? Infinity, last?.lingers ? last.due : Infinity);
      run.line.ensure(run.record, due && now.wall - this.wokeAt > RESUMES_WITHIN);
    });
    this.problems.guard(`watch ${id}`, () => {
      const changes = run.sample(survey, settings);
      if (changes.some(({ kind }) => kind === 'ended')) this.historyChanges++;
      if (changes.length > 0 && run.record.origin !== 'cleanup') this.publish(run, changes);
      for (let outer = this.outerOf(run); outer; outer = this.outerOf(outer)) {
        outer.observer.account.spentInside[id] = spentTokens(run.dossier.activity.tokens);
        // Nothing will tell a restarted monitor what a closed run spent.
        if (run.isOver) attempt(() => outer.save(now));
      }
    });
    if (!run.isOver) return this.problems.guard(`save ${id}`, () => run.saveIfDue(now));
    this.problems.guard(`save ${id}`, () => {
      if (run.record.origin === 'cleanup') this.finishCleanUp(run);
      else run.close(now);
      this.live.delete(id);
      this.historyChanges++;
      if (now.elapsed - this.prunedAt > PRUNE_EVERY) this.prune(settings, now);
    });
  }

  private finishCleanUp(run: LiveRun): void {
    const { parent, name, top } = run.record;
    this.discard(run);
    const process = { name, pid: top?.pid ?? 0 };
    const owner = this.live.get(parent ?? '');
    if (owner) owner.observer.account.cleanedUp.push(process);
    else if (parent) attempt(() => noteCleanedUp(parent, process));
  }

  private outerOf({ record }: LiveRun): LiveRun | undefined {
    return this.live.get(record.parent ?? '');
  }

  prune(settings: Settings, now: Moment): void {
    this.prunedAt = now.elapsed;
    // The caps of a broken config may be wider than the defaults.
    if (!this.problems.has('config')) pruneHistory(settings);
  }

  private lookAtHosts(now: Moment): void {
    const { hosts } = this.hosted;
    hosts.update(this.table, this.discovery, this.owners, now);
    for (const { record } of this.live.values()) hosts.noteLaunched(record, this.table, now.wall);
    const failures = hosts.servers.flatMap(({ failure }) =>
      failure ? describeNote({ is: 'unreadable', ...failure }) : [],
    );
    this.problems.set('servers', failures);
    for (const run of this.placeSessions(now).changed) run.sampledAt = -Infinity;
  }

  /** A run that only stood in for a session, until the run that began it was known, leaves no trace. */
  private placeSessions(now: Moment): ReturnType<HostedRuns['place']> {
    const { unplaced, changed } = this.hosted.place([...this.live.values()], now);
    const began = ({ record, placed }: LiveRun, id: string | undefined) =>
      placed?.some(({ sure, session }) => sure && session.id === id && record.startedAt <= session.beganAt);
    const isStandIn = ({ record: { phase, top, hosted }, placed }: LiveRun) =>
      phase === 'watched' &&
      !top &&
      placed?.length === 0 &&
      changed.some((other) => began(other, hosted[0]?.ref.session));
    for (const run of changed.filter(isStandIn)) this.discard(run);
    return { unplaced, changed: changed.filter(({ record }) => this.live.has(record.id)) };
  }

  private discard({ record: { id }, observer }: LiveRun): void {
    observer.harnesses.close(0);
    this.live.delete(id);
    unlistLive(id);
    deleteRun(id);
  }

  private load(now: Moment): void {
    const ids = liveIds();
    this.elsewhere.keepOnly(ids);
    for (const id of ids) {
      if (this.live.has(id) || !this.elsewhere.isDue(id, now.elapsed)) continue;
      this.problems.guard(`load ${id}`, () => {
        const record = readRecord(id);
        const place = record && locate(record.place);
        if (!record) unlistLive(id);
        else if (place === 'elsewhere') void this.elsewhere.look(record, now.elapsed);
        else this.add(place === 'here' ? record : forgetProcesses(record));
      });
    }
  }

  private discover(survey: Survey, settings: Settings): void {
    const { owners, now, table } = survey;
    const { candidates } = this.discovery;
    const strangers = [...candidates.values()].filter((each) => isAgent(each) && !owners.has(each.info.pid));
    for (const { info, harness, cwd } of strangers.sort(
      (a, b) => a.info.born - b.info.born || a.info.pid - b.info.pid,
    )) {
      if (owners.has(info.pid) || !mayDiscover(cwd, settings.discoverIn) || !table.current(info.pid)) continue;
      // A worker that its server has revived looks like any harness.
      if (this.hosted.isTaken(info.pid) || candidates.get(info.ppid)?.role === 'part') continue;
      if ([...this.live.values()].some(({ record }) => record.top?.pid === info.pid && !record.end)) continue;
      this.sample(this.enlist(recordProcess(info, harness.name, now)), survey, settings);
    }
  }

  /** Ties sessions to the clients that have just been found, and makes runs of those that none holds. */
  private discoverSessions(survey: Survey, settings: Settings): void {
    const { hosts, placement } = this.hosted;
    // A client that has joined its session's run is a member of that one too.
    const ownRun = (client: Identity) => survey.records.find(({ top, end }) => !end && isSame(top, client))?.id;
    hosts.noteRuns((client) => ownRun(client) ?? survey.owners.get(client.pid));
    const { unplaced, changed } = this.placeSessions(survey.now);
    const wanted = unplaced.filter(({ placed }) => mayDiscover(placed.session.cwd, settings.discoverIn));
    for (const { placed, since } of wanted) {
      const { id } = this.enlist(recordSession(placed, since, survey.now)).record;
      placement.assign(sessionKey(placed.harness.name, placed.session.id), id);
    }
    if (wanted.length > 0) changed.push(...this.placeSessions(survey.now).changed);
    for (const run of new Set(changed)) this.sample(run, survey, settings);
  }
}

/** After a reboot, a record's pids and start times could be anyone's. What is left for a controller is to close it. */
function forgetProcesses(record: RunRecord): RunRecord {
  const account = attempt(() => readAccount(record.id));
  if (account) writeAccount(record.id, { ...account, members: [], strays: [], tags: [] });
  const stopping = record.stopping && { due: 0, asked: [] };
  const outcome = record.finally?.outcome === 'running' ? 'unknown' : undefined;
  const last = record.finally && { ...record.finally, outcome: outcome ?? record.finally.outcome, lingers: false };
  const forgotten = {
    ...record,
    place: here(),
    top: null,
    controller: null,
    members: [],
    hosted: [],
    born: 0,
    stopping,
    finally: last,
  };
  saveRecord(forgotten);
  return forgotten;
}
