// One trace file: its current loop, and its earlier ones, which go into the history.
import { createHash } from 'node:crypto';
import { basename } from 'node:path';
import { type Finding, reconcileAlerts } from '../../core/judge/alerts';
import { findAlertChanges } from '../../core/judge/changes';
import { convergenceOf } from '../../core/loops/convergence';
import type { Change } from '../../core/model/change';
import { messageOf } from '../../core/model/errors';
import type { Note, RaisedAlert } from '../../core/model/facts';
import { type Loop, LOOP_FORMAT, type Tick, type Trace } from '../../core/model/loop';
import { LOOP_ID_PREFIX } from '../../core/model/loop-id';
import type { Run } from '../../core/model/run';
import { plainText } from '../../core/model/text';
import { viewLoop } from '../../core/present/view';
import { type TracedLoop, TraceReader } from '../../loops/trace-reader';
import { TRACE_SUFFIX } from '../../loops/trace-names';
import type { TraceFormat } from '../../loops/traces';
import { closeRun, deleteRun } from '../../store/history';
import { readLoop, writeLoop } from '../../store/loops';
import { runFolder } from '../../store/paths';
import { attempt, statOf } from '../../system/files';
import { Tail } from '../../system/json-lines';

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
  private readonly told = new WeakMap<RaisedAlert, boolean>();
  private bad: Note[] = [];
  private badLines = 0;
  private failure: Note | null = null;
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
    private readonly timings: () => Trace['timings'],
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
      this.failure = { is: 'unreadable', path: this.path, why: messageOf(error) };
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
      if (changed) deleteRun(this.id);
    }
    if (!live || !current) this.id = null;
    // A file that has been rewritten gives the same loop again.
    for (const [loop, times] of this.ended.splice(0))
      changed = (this.idOf(loop) !== this.id && this.file(loop, times)) || changed;
    if (live || !current || this.filed === current) return changed;
    this.filed = current;
    return this.file(current, this.times) || changed;
  }

  /** Its standing alerts, as the run that works on it repeats them. */
  findings(): Finding[] {
    const standing = this.id === null ? [] : (this.reader.current?.alerts ?? []).filter(({ until }) => until === null);
    return standing.flatMap(({ fact, since }) =>
      fact.is === 'not-converging' ? { kind: fact.is, fact: { ...fact, loop: this.name }, since } : [],
    );
  }

  takeChanges(now: number): Change[] {
    return this.behind ? [] : findAlertChanges(this.told, this.reader.current?.alerts ?? [], now);
  }

  /** A trace with no tick that can be read is shown too, so that its bad lines are seen. */
  view(whole = false): Run | null {
    const { current } = this.reader;
    const id = current ? this.id : hashId(this.path);
    if (id === null || (!current && this.notes().length === 0)) return null;
    const startedAt = current ? this.times.startedAt : (this.touchedAt ?? 0);
    return viewLoop(this.loopOf(current, id, startedAt, whole ? Infinity : TICKS_IN_SNAPSHOT), this.joinedTo);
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
    if (this.badLines++ < NOTES_KEPT) this.bad.push({ is: 'bad-line', path: this.path, line, cause });
  }

  private notes(): Note[] {
    const more = this.badLines - this.bad.length;
    return [
      ...(this.failure ? [this.failure] : []),
      ...this.bad,
      ...(more > 0 ? [{ is: 'more-bad-lines', count: more } as const] : []),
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
      const stored = attempt(() => readLoop(id))?.trace?.ticks ?? [];
      if (stored.slice(-3).every(same)) return id;
    }
  }

  private file(traced: TracedLoop, { startedAt, lastTickAt: endedAt }: Times): boolean {
    const id = this.idOf(traced);
    const stored = attempt(() => readLoop(id))?.trace;
    // A folder with nothing in it is a loop that the user has deleted.
    if (stored ? stored.ticks.at(-1)?.tick === traced.trajectory.ticks.at(-1)?.tick : statOf(runFolder(id)))
      return false;
    if (stored) deleteRun(id);
    const alerts = traced.alerts.map((alert) => ({ ...alert }));
    reconcileAlerts(alerts, [], endedAt);
    writeLoop({ ...this.loopOf(traced, id, startedAt, Infinity), alerts, endedAt });
    closeRun(id, endedAt);
    return true;
  }

  private loopOf(traced: TracedLoop | null, id: string, startedAt: number, most: number): Loop {
    const {
      name,
      folder,
      format: { harness },
    } = this;
    const timings = this.timings().filter(({ at }) => at === null || Date.parse(at) >= this.timingsFrom);
    const trace = traced && {
      file: this.path,
      convergence: convergenceOf(traced.trajectory, this.threshold),
      ticks: traced.trajectory.ticks.slice(-most),
      timings: traced === this.reader.current || traced === this.named ? timings.slice(-most) : [],
    };
    const alerts = traced?.alerts ?? [];
    return {
      format: LOOP_FORMAT,
      id,
      name,
      harness,
      folder,
      startedAt,
      endedAt: null,
      alerts,
      notes: this.notes(),
      trace,
    };
  }
}

function hashId(text: string): string {
  return `${LOOP_ID_PREFIX}${createHash('sha256').update(text).digest('hex').slice(0, 9)}`;
}
