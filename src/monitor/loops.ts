// The loops traced in clients' folders and in those of live runs.
import { dirname } from 'node:path';
import type { Moment } from '../core/deadline';
import { HOUR, MINUTE, SECOND } from '../core/duration';
import { standingAlerts } from '../core/run';
import type { Settings, TraceSpec } from '../core/settings';
import { isTurnOpen } from '../core/sight';
import { customTrace, type TraceFormat } from '../harnesses/traces';
import { statOf } from '../system/files';
import { FileWatcher } from './file-watcher';
import type { LoopFile } from './loop-file';
import { LoopFolder } from './loop-folder';
import type { Problems } from './problems';
import type { WatchedRun } from './watched-run';

/** A folder that a client has named, with what has been found below it. */
export class Root {
  projects: string[] = [];
  custom = new Map<string, TraceFormat>();
  private searched = { projects: -Infinity, custom: -Infinity };

  constructor(
    readonly path: string,
    private readonly specs: TraceSpec[],
    /** Whether a window is showing it, and so changes should be noticed at once. */
    readonly watched: boolean,
  ) {}

  /** Looks for subprojects' loops and for the files that `traces` names, if that is due. */
  async search(configured: TraceSpec[], now: number): Promise<void> {
    const specs = [...configured, ...this.specs];
    const projectsDue = now - this.searched.projects >= 5 * MINUTE;
    const customDue = now - this.searched.custom >= 2 * SECOND && specs.length + this.custom.size > 0;
    if (projectsDue) this.searched.projects = now;
    if (customDue) this.searched.custom = now;
    if (!projectsDue && !customDue) return;
    const { findCustomTraces, findLoopProjects } = await import('../harnesses/trace-files');
    if (projectsDue) this.projects = await findLoopProjects(this.path);
    if (!customDue) return;
    const found = specs.map(async (spec) =>
      (await findCustomTraces(this.path, spec)).map((path) => [path, customTrace(spec)] as const),
    );
    this.custom = new Map((await Promise.all(found)).flat());
  }
}

export class Loops {
  private readonly folders = new Map<string, LoopFolder>();
  private readonly watcher: FileWatcher;
  /** Those with a live loop, or with lines to complain of. */
  live: LoopFile[] = [];
  historyChanges = 0;

  constructor(
    private readonly problems: Problems,
    onChange: () => void,
  ) {
    this.watcher = new FileWatcher(problems, onChange);
  }

  get behind(): boolean {
    return this.live.some((file) => file.behind);
  }

  tick(roots: Root[], runs: WatchedRun[], settings: Settings, now: Moment): void {
    const running = runs.filter(({ record }) => !record.end && record.cwd !== '');
    const wanted = new Set([
      ...roots.flatMap((root) => [root.path, ...root.projects]),
      ...running.map(({ record }) => record.cwd),
    ]);
    for (const path of wanted) if (!this.folders.has(path)) this.folders.set(path, new LoopFolder(path));
    for (const run of runs) run.loopFindings = [];
    this.live = [];
    for (const folder of this.folders.values()) {
      const naming = roots.filter((root) => root.path === folder.path);
      if (naming.length > 0) folder.custom = new Map(naming.flatMap((root) => [...root.custom]));
      const liveBefore = this.live.length;
      this.problems.guard(`loops ${folder.path}`, () => {
        folder.poll(settings.warnFlatTicks);
        for (const file of folder.files.values()) this.settle(folder, file, running, now.wall);
      });
      // A folder that nobody names any more is followed until its loops have ended.
      if (!wanted.has(folder.path) && this.live.length === liveBefore) this.folders.delete(folder.path);
    }
    const watched = roots.filter((root) => root.watched);
    const loopPaths = watched
      .flatMap((root) => [root.path, ...root.projects])
      .flatMap((path) => this.folders.get(path)?.loopPath ?? []);
    const custom = watched.flatMap((root) => [...root.custom.keys()]);
    this.watcher.watch(
      [...watched.map((root) => root.path), ...loopPaths.filter(statOf), ...custom.map(dirname)],
      custom,
    );
  }

  private settle(folder: LoopFolder, file: LoopFile, running: WatchedRun[], now: number): void {
    const { touchedAt } = file;
    const inFolder = running.filter(({ record }) => record.cwd === folder.path);
    // A harness that started after the last tick did not write it, and is at other work for all we know.
    const writers = inFolder.filter(({ record }) => touchedAt !== null && record.startedAt <= touchedAt + SECOND);
    const working = writers.some(({ activity, sight }) => isTurnOpen(activity, sight));
    const live = touchedAt === null ? statOf(file.path) !== null : now - touchedAt < HOUR || working;
    if (live) this.live.push(file);
    if (!file.behind && file.settle(live)) this.historyChanges++;
    if (touchedAt === null && !live) folder.files.delete(file.path);

    const candidates = writers.length > 0 ? writers : inFolder.filter(({ record }) => record.harness !== 'other');
    const run = live && candidates.length === 1 ? candidates[0] : undefined;
    file.joinedTo = run?.record.id ?? null;
    if (!run || file.id === null) return;
    if (!run.seen.loops.includes(file.id)) run.seen.loops = [...run.seen.loops.slice(-9), file.id];
    for (const { kind, message, since } of standingAlerts(file)) {
      run.loopFindings.push({ kind, message: `${file.name}, ${message}`, since: Date.parse(since) });
    }
  }
}
