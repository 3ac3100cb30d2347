// The loops traced in clients' folders and in those of live runs.
import { dirname } from 'node:path';
import type { Moment } from '../../core/model/deadline';
import { HOUR, MINUTE, SECOND } from '../../core/model/duration';
import type { RunRecord } from '../../core/model/record';
import type { Settings, TraceSpec } from '../../core/model/settings';
import { customTrace, type TraceFormat } from '../../loops/traces';
import { statOf } from '../../system/files';
import { FileWatcher } from './file-watcher';
import type { LoopFile } from './loop-file';
import { LoopFolder } from './loop-folder';
import type { Problems } from '../server/problems';

/** A live run, as one that may be writing the loops in its folder. */
type Worker = Pick<RunRecord, 'id' | 'cwd' | 'harness' | 'startedAt'> & { working: boolean };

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
    const { findCustomTraces, findLoopProjects } = await import('../../loops/trace-files');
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

  /** Gives the live loops that are joined to each run, by its id. */
  poll(roots: Root[], running: Worker[], settings: Settings, now: Moment): Map<string, LoopFile[]> {
    const wanted = new Set([
      ...roots.flatMap((root) => [root.path, ...root.projects]),
      ...running.map(({ cwd }) => cwd),
    ]);
    for (const path of wanted) if (!this.folders.has(path)) this.folders.set(path, new LoopFolder(path));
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
    const joined = new Map<string, LoopFile[]>();
    for (const file of this.live)
      if (file.joinedTo) joined.set(file.joinedTo, [...(joined.get(file.joinedTo) ?? []), file]);
    return joined;
  }

  private settle(folder: LoopFolder, file: LoopFile, running: Worker[], now: number): void {
    const { touchedAt } = file;
    const inFolder = running.filter(({ cwd }) => cwd === folder.path);
    // A harness that started after the last tick did not write it, and is at other work for all we know.
    const writers = inFolder.filter(({ startedAt }) => touchedAt !== null && startedAt <= touchedAt + SECOND);
    const working = writers.some((writer) => writer.working);
    const live = touchedAt === null ? statOf(file.path) !== null : now - touchedAt < HOUR || working;
    if (live) this.live.push(file);
    if (!file.behind && file.settle(live)) this.historyChanges++;
    if (touchedAt === null && !live) folder.files.delete(file.path);

    const candidates = writers.length > 0 ? writers : inFolder.filter(({ harness }) => harness !== 'other');
    file.joinedTo = live && candidates.length === 1 ? (candidates[0]?.id ?? null) : null;
  }
}
