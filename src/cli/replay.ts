// Replays one file through the same core as a live run, up to its last row.
import { statSync } from 'node:fs';
import { shiftTimes } from '../core/activity/shift-times';
import { addThread, applyEvent, type Thread } from '../core/activity/activity';
import { findEcho } from '../core/activity/echoes';
import { findCycle } from '../core/activity/repeats';
import { findState } from '../core/activity/signs';
import { openDossier } from '../core/judge/dossier';
import { judge } from '../core/judge/judge';
import { convergenceOf, newTrajectory } from '../core/loops/convergence';
import { messageOf } from '../core/model/errors';
import type { Event } from '../core/model/events';
import type { RaisedAlert } from '../core/model/facts';
import type { Trace } from '../core/model/loop';
import { newRecord } from '../core/model/record';
import type { Alert, RunFailure, RunState } from '../core/model/run';
import type { Settings } from '../core/model/settings';
import { NO_TOKENS, type Tokens } from '../core/model/tokens';
import { type CallStats, summariseCalls } from '../core/present/report';
import { viewAlert, viewFailure } from '../core/present/view';
import type { Format } from '../harnesses/adapter';
import { FORMATS } from '../harnesses/adapters';
import { readWith } from '../harnesses/rows';
import { readJsonLines, type SkippedLine } from '../system/json-lines';
import { TraceReader } from '../loops/trace-reader';
import { matchesTraceSpec } from '../loops/trace-files';
import { TIMINGS_FILE, TRACE_SUFFIX } from '../loops/trace-names';
import { alliumTrace, customTrace, isAlliumTick, isTiming, timingSchema, type TraceFormat } from '../loops/traces';

interface Outcome {
  alerts: Alert[];
  tokens: Tokens;
  /** For a transcript or events: how it stands after the last row. */
  state?: RunState;
  failure?: RunFailure | null;
  convergence?: Trace['convergence'];
  subagents?: CallStats[];
}

export interface Checked extends Outcome {
  file: string;
  format: string;
  skippedLines: number;
  /** The first of the skipped lines. */
  problems: { line: number; cause: string }[];
}

interface Replayer {
  format: string;
  /** Gives the cause if the row is bad. */
  row(value: unknown, line: number): string | null;
  skipped?(line: SkippedLine): void;
  /** Null if nothing in the file was understood. */
  finish(): Outcome | null;
}

const PROBLEMS_KEPT = 100;
/** A file that has shown no known row by this line is refused. */
const LINES_TO_RECOGNISE = 1000;

export function checkFile(file: string, settings: Settings): Checked | { file: string; error: string } {
  const problems: Checked['problems'] = [];
  const held: [unknown, number][] = [];
  let skippedLines = 0;
  let replayer: Replayer | undefined;
  const skip = (line: number, cause: string | null) => {
    if (cause !== null && skippedLines++ < PROBLEMS_KEPT) problems.push({ line, cause });
  };
  try {
    const stats = statSync(file);
    if (stats.isDirectory()) return { file, error: 'it is a folder' };
    const row = (value: unknown, line: number) => {
      if (replayer) return skip(line, replayer.row(value, line));
      held.push([value, line]);
      replayer = chooseReplayer(file, value, settings, stats.mtimeMs);
      if (replayer) for (const early of held.splice(0)) row(...early);
    };
    const skipped = (bad: SkippedLine) => {
      skip(bad.line, bad.cause);
      replayer?.skipped?.(bad);
    };
    readJsonLines(file, { row, skipped }, () => !!replayer || held.length + skippedLines < LINES_TO_RECOGNISE);
    const empty = !replayer && held.length + skippedLines === 0;
    if (empty) replayer = chooseReplayer(file, undefined, settings, stats.mtimeMs);
    problems.sort((a, b) => a.line - b.line);
    const outcome = replayer?.finish();
    if (replayer && outcome) return { file, format: replayer.format, ...outcome, skippedLines, problems };
    const example = problems[0] ? ` (line ${problems[0].line}: ${problems[0].cause})` : '';
    return {
      file,
      error: empty ? 'it is empty' : `it is not a trace, timings, transcript or events of a known format${example}`,
    };
  } catch (error) {
    return { file, error: messageOf(error) };
  }
}

/** `row` is undefined for an empty file, which only its name can place. */
function chooseReplayer(file: string, row: unknown, settings: Settings, modifiedAt: number): Replayer | undefined {
  const spec = settings.traces.find((each) => matchesTraceSpec(each, file));
  if (spec) return replayTrace(customTrace(spec), settings, modifiedAt);
  if (isAlliumTick(row) || (row === undefined && file.endsWith(TRACE_SUFFIX)))
    return replayTrace(alliumTrace, settings, modifiedAt);
  const format = FORMATS.find((each) => each.recognises(row));
  if (format) return replayEvents(format, file, settings, modifiedAt);
  return isTiming(row) || (row === undefined && file.endsWith(TIMINGS_FILE)) ? replayTimings() : undefined;
}

function replayTrace(format: TraceFormat, { warnFlatTicks }: Settings, modifiedAt: number): Replayer {
  const reader = new TraceReader(format, warnFlatTicks, () => undefined);
  let rows = 0;
  return {
    format: 'trace',
    row: (value, line) => (rows++, reader.read(value, line, modifiedAt)),
    finish() {
      if (rows > 0 && !reader.current) return null;
      const convergence = convergenceOf(reader.current?.trajectory ?? newTrajectory(format.goals), warnFlatTicks);
      return { alerts: reader.current?.alerts.map(viewAlert) ?? [], tokens: NO_TOKENS, convergence };
    },
  };
}

function replayTimings(): Replayer {
  const calls: { name: string; ms: number }[] = [];
  return {
    format: 'timings',
    row(value) {
      const reading = readWith(timingSchema, value, ({ agent, durationMs }) =>
        calls.push({ name: agent, ms: durationMs }),
      );
      return typeof reading === 'object' ? reading.bad : null;
    },
    finish: () => ({ alerts: [], tokens: NO_TOKENS, subagents: summariseCalls(calls) }),
  };
}

/** A harness writes a few rows of its own just ahead of a person's prompt. */
const PROMPT_PRELUDE = 2000;

/** A replayed run has no process, limit or end. */
const REPLAYED = newRecord({
  phase: 'watched',
  id: 'replay',
  name: '',
  harness: '',
  origin: 'discovered',
  cwd: '',
  place: { host: '', boot: '', pidSpace: '' },
  startedAt: 0,
  born: 0,
});

function replayEvents(format: Format, file: string, settings: Settings, modifiedAt: number): Replayer {
  const reader = format.createReader(file);
  const dossier = openDossier(modifiedAt, null, modifiedAt);
  const { activity, alerts } = dossier;
  const threads = new Map<string, Thread>();
  let clock = modifiedAt;
  let dated = false;
  let understood = false;
  let standing = false;
  let gapAlert: { alert: RaisedAlert; at: number } | undefined;

  const judgeAt = (wall: number) => {
    const now = { wall, elapsed: 0 };
    const { changes } = judge(
      dossier,
      { now, record: REPLAYED, happened: [], departed: [], behind: false, machine: null },
      settings,
    );
    standing = alerts.some(({ until }) => until === null);
    return changes;
  };
  const emit = (event: Event) => {
    const key = event.thread ?? '';
    // A row with no time follows the one before at once. Those that begin the file come just before the first with one.
    if (!dated && event.at !== clock) {
      shiftTimes(activity, event.at - clock);
      clock = event.at;
      dated = true;
    }
    clock = Math.max(clock, event.at);
    if ((event.type === 'turn-start' && event.human) || (event.type === 'turn-end' && event.byUser)) {
      if (gapAlert && clock - gapAlert.at <= PROMPT_PRELUDE) alerts.splice(alerts.indexOf(gapAlert.alert), 1);
      gapAlert = undefined;
    } else if (clock - activity.lastProgress >= settings.warnNoProgress) {
      for (const change of judgeAt(clock)) {
        if (change.kind === 'alert' && change.alert.kind === 'no-progress')
          gapAlert = { alert: change.alert, at: clock };
      }
    }
    // A failure counts once it is plain that the harness does not take it back.
    if (activity.failure && event.type !== 'turn-end' && event.type !== 'turn-resume') judgeAt(clock);
    const thread = threads.get(key) ?? addThread(activity);
    threads.set(key, thread);
    applyEvent(activity, thread, event);
    const loops =
      event.type === 'tool-end'
        ? findCycle(thread.repeats, settings.warnRepeats)
        : (event.type === 'answer' || event.type === 'compaction') && findEcho(thread.echoes, settings.warnRepeats);
    if (standing || loops) judgeAt(clock);
  };
  return {
    format: format.name,
    row(value) {
      const reading = reader.read(value, emit, clock);
      understood ||= reading === 'read' || reading === 'ignored';
      return typeof reading === 'object' ? reading.bad : null;
    },
    skipped: ({ head, oversize }) => emit({ type: 'line-skipped', head, oversize, at: clock }),
    finish() {
      reader.flush?.(emit);
      judgeAt(clock);
      const { state } = findState(activity, dossier.signs, settings.warnSilence, clock);
      const failure = viewFailure(activity.failure);
      return understood ? { alerts: alerts.map(viewAlert), tokens: activity.tokens, state, failure } : null;
    },
  };
}
