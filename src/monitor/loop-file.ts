// One trace file: its current loop as a run, and its earlier ones into the history.
import { createHash } from 'node:crypto';
import { basename } from 'node:path';
import { reconcileAlerts } from '../core/alerts';
import { convergenceOf } from '../core/convergence';
import type { Moment } from '../core/deadline';
import { messageOf } from '../core/errors';
import { newRecord, type RunRecord } from '../core/record';
import { newSeen, type Seen } from '../core/seen';
import type { Loop, Run, Tick } from '../core/run';
import { count, plainText } from '../core/text';
import { viewRun } from '../core/view';
import { type TracedLoop, TraceReader } from '../harnesses/trace-reader';
import { TRACE_SUFFIX } from '../harnesses/trace-names';
import type { TraceFormat } from '../harnesses/traces';
import { closeRun, deleteRun } from '../store/history';
import { makeFolder, runFolder } from '../store/paths';
import { writeRecord } from '../store/records';
import { readSeen, writeSeen } from '../store/seen';
import { attempt, statOf } from '../system/files';
import { Tail } from '../system/json-lines';
import { here } from '../system/place';

const NOTES_KEPT = 5;
/** Of the loops in one file that have ended, this many of the latest go into the history. */
const ENDED_KEPT = 50;
const TICKS_IN_SNAPSHOT = 100;

interface Times {
  startedAt: number;
  lastTickAt: number;
}

export class LoopFile {
  /** The current loop's id, while it is live. */
  id: string | null = null;
  /** The run that works in its folder. */
  joinedTo: string | null = null;
  private readonly tail: Tail;
  private reader: TraceReader;
  private ended: [TracedLoop, Times][] = [];
  private times: Times = { startedAt: 0, lastTickAt: 0 };
  private bad: string[] = [];
  private badLines = 0;
  private failure: string | null = null;
  /** The loop that has been filed in the history as it stands. */
  private filed: TracedLoop | null = null;
  private named: TracedLoop | null = null;
  /** Subagent calls that ended before this are an earlier loop's. */
  private timingsFrom = 0;

  constructor(
    readonly path: string,
    readonly folder: string,
    readonly format: TraceFormat,
    readonly threshold: number,
    private readonly timings: () => Loop['timings'],
  ) {
    this.reader = this.newReader();
    const skipped = ({ line, cause }: { line: number; cause: string }) => this.noteBad(line, cause);
    this.tail = new Tail(path, { row: (row, line) => this.row(row, line), skipped, restart: () => this.restart() });
  }

  get touchedAt(): number | null {
    return this.tail.modifiedAt;
  }

  get behind(): boolean {
    return this.tail.behind;
  }

  get alerts() {
    return this.reader.current?.alerts ?? [];
  }

  get name(): string {
    return plainText(
      basename(this.path)
        .replace(TRACE_SUFFIX, '')
        .replace(/\.jsonl$/, ''),
      100,
    );
  }

  poll(): void {
    try {
      this.tail.poll();
      this.failure = null;
    } catch (error) {
      this.failure = `Cannot read ${this.path}: ${messageOf(error)}.`;
    }
  }

  /** Files what has ended, and takes back a loop that has gone on after all. Says whether the history changed. */
  settle(live: boolean): boolean {
    const { current } = this.reader;
    let changed = false;
    if (live && current && (this.named !== current || this.id === null)) {
      this.id = this.idOf(current);
      this.named = current;
      this.filed = null;
      changed = statOf(runFolder(this.id)) !== null;
      if (changed) deleteRun(this.id, false);
    }
    if (!live || !current) this.id = null;
    // A file that has been rewritten gives the same loop again.
    for (const [loop, times] of this.ended.splice(0))
      changed = (this.idOf(loop) !== this.id && this.file(loop, times)) || changed;
    if (live || !current || this.filed === current) return changed;
    this.filed = current;
    return this.file(current, this.times) || changed;
  }

  /** The loop as a run. A trace with no tick that can be read is one too, so that its bad lines are seen. */
  view(now: Moment, whole = false): Run | null {
    const { current } = this.reader;
    if (!current && this.notes().length === 0) return null;
    const id = current ? this.id : hashId(this.path);
    if (id === null) return null;
    const startedAt = current ? this.times.startedAt : (this.touchedAt ?? 0);
    const seen = this.seenOf(current, whole ? Infinity : TICKS_IN_SNAPSHOT);
    const state = seen.loop?.convergence.converged ? 'idle' : 'running';
    const unreadable = !current || this.failure !== null;
    return viewRun(
      this.recordOf(id, startedAt),
      seen,
      { state, processes: [], unreadable, joinedTo: this.joinedTo },
      now,
    );
  }

  private newReader(): TraceReader {
    return new TraceReader(this.format, this.threshold, (loop) => this.end(loop));
  }

  private row(row: unknown, line: number): void {
    const at = Math.round(Math.min(Date.now(), this.tail.modifiedAt ?? Infinity));
    const before = this.reader.current;
    const cause = this.reader.read(row, line, at);
    if (cause !== null) return this.noteBad(line, cause);
    this.times = { startedAt: this.reader.current === before ? this.times.startedAt : at, lastTickAt: at };
  }

  private end(loop: TracedLoop): void {
    if (this.ended.push([loop, this.times]) > ENDED_KEPT) this.ended.shift();
    if (loop === this.named) this.timingsFrom = this.times.lastTickAt;
  }

  private restart(): void {
    if (this.reader.current) this.ended.push([this.reader.current, this.times]);
    this.reader = this.newReader();
    this.id = null;
    this.bad = [];
    this.badLines = 0;
  }

  private noteBad(line: number, cause: string): void {
    if (this.badLines++ < NOTES_KEPT) this.bad.push(`${this.path}:${line}: ${cause}.`);
  }

  private notes(): string[] {
    const more = this.badLines - this.bad.length;
    return [
      ...(this.failure ? [this.failure] : []),
      ...this.bad,
      ...(more > 0 ? [`${count(more, 'more line')} skipped.`] : []),
    ];
  }

  /** The same for every monitor that reads the file. A new file that begins like an old one gets the next free id. */
  private idOf({ line, first, trajectory: { ticks } }: TracedLoop): string {
    const same = (stored: Tick) => {
      const own = ticks.findLast(({ tick }) => tick === stored.tick);
      return own ? JSON.stringify(own.metrics) === JSON.stringify(stored.metrics) : stored.tick < (ticks[0]?.tick ?? 0);
    };
    for (let salt = 0; ; salt++) {
      const id = hashId(`${this.path}:${line}:${first}:${salt}`);
      const stored = attempt(() => readSeen(id))?.loop?.ticks ?? [];
      if (stored.slice(-3).every(same)) return id;
    }
  }

  private file(loop: TracedLoop, { startedAt, lastTickAt: at }: Times): boolean {
    const id = this.idOf(loop);
    const stored = attempt(() => readSeen(id))?.loop;
    // A folder with nothing in it is a loop that the user has deleted.
    if (stored ? stored.ticks.at(-1)?.tick === loop.trajectory.ticks.at(-1)?.tick : statOf(runFolder(id))) return false;
    if (stored) deleteRun(id, false);
    const seen = this.seenOf(loop, Infinity);
    seen.alerts = loop.alerts.map((alert) => ({ ...alert }));
    reconcileAlerts(seen.alerts, [], at);
    seen.evidence = { turnOpen: !seen.loop?.convergence.converged, unreadable: false };
    const end = { at, exitCode: null, signal: null, forced: false, survivors: 0 };
    makeFolder(runFolder(id));
    writeSeen(id, seen);
    writeRecord({ ...this.recordOf(id, startedAt), cause: { reason: 'exited', at, limit: null }, end });
    closeRun(id, at);
    return true;
  }

  private recordOf(id: string, startedAt: number): RunRecord {
    const { name, folder: cwd, format } = this;
    return newRecord({
      id,
      name,
      harness: format.harness,
      origin: 'discovered',
      cwd,
      place: here(),
      startedAt,
      born: 0,
      released: true,
    });
  }

  private seenOf(traced: TracedLoop | null, most: number): Seen {
    const timings = this.timings().filter(({ at }) => at === null || Date.parse(at) >= this.timingsFrom);
    const loop = traced && {
      file: this.path,
      convergence: convergenceOf(traced.trajectory, this.threshold),
      ticks: traced.trajectory.ticks.slice(-most),
      timings: traced === this.reader.current || traced === this.named ? timings.slice(-most) : [],
    };
    return { ...newSeen(), alerts: traced?.alerts ?? [], notes: this.notes(), loop };
  }
}

function hashId(text: string): string {
  return `l${createHash('sha256').update(text).digest('hex').slice(0, 9)}`;
}
