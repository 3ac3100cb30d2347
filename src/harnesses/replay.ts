// Replays one file through the same core as a live run, up to its last record.
import { statSync } from 'node:fs';
import { shiftTimes } from '../core/active-time';
import { addThread, applyEvent, newActivity, type Thread } from '../core/activity';
import { findAlerts, reconcileAlerts } from '../core/alerts';
import { convergenceOf, newTrajectory } from '../core/convergence';
import { messageOf } from '../core/errors';
import type { Event } from '../core/events';
import { findCycle } from '../core/repeats';
import { type CallStats, summariseCalls } from '../core/report';
import type { Alert, Loop, RunState } from '../core/run';
import type { Settings } from '../core/settings';
import { findState, RECORDS_ONLY } from '../core/sight';
import { NO_TOKENS, type Tokens } from '../core/tokens';
import { readJsonLines, type SkippedLine } from '../system/json-lines';
import { FORMATS } from './all';
import { type Format, readWith } from './harness';
import { TraceReader } from './trace-reader';
import { matchesTraceSpec } from './trace-files';
import { TIMINGS_FILE, TRACE_SUFFIX } from './trace-names';
import { alliumTrace, customTrace, isAlliumTick, isTiming, timingSchema, type TraceFormat } from './traces';

interface Verdict {
  alerts: Alert[];
  tokens: Tokens;
  /** For a transcript or events: how it stands after the last record. */
  state?: RunState;
  convergence?: Loop['convergence'];
  subagents?: CallStats[];
}

export interface Checked extends Verdict {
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
  finish(): Verdict | null;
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
    const verdict = replayer?.finish();
    if (replayer && verdict) return { file, format: replayer.format, ...verdict, skippedLines, problems };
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
      return { alerts: reader.current?.alerts ?? [], tokens: NO_TOKENS, convergence };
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

function replayEvents(format: Format, file: string, settings: Settings, modifiedAt: number): Replayer {
  const reader = format.createReader(file);
  const activity = newActivity(modifiedAt);
  const threads = new Map<string, Thread>();
  const alerts: Alert[] = [];
  let clock = modifiedAt;
  let dated = false;
  let understood = false;
  let standing = false;
  let gapAlert: { alert: Alert | undefined; at: number } | undefined;

  const judge = (now: number) => {
    const findings = findAlerts({ activity, sight: RECORDS_ONLY, settings, alerts, now });
    standing = findings.length > 0;
    return reconcileAlerts(alerts, findings, now);
  };
  const emit = (event: Event, key = '') => {
    // A row with no time follows the one before at once. Those that begin the file come just before the first with one.
    if (!dated && event.at !== clock) {
      shiftTimes(activity, event.at - clock);
      clock = event.at;
      dated = true;
    }
    clock = Math.max(clock, event.at);
    if ((event.type === 'turn-start' && event.human) || (event.type === 'turn-end' && event.byUser)) {
      if (gapAlert?.alert && clock - gapAlert.at <= PROMPT_PRELUDE) alerts.splice(alerts.indexOf(gapAlert.alert), 1);
      gapAlert = undefined;
    } else if (clock - activity.lastProgress >= settings.warnNoProgress) {
      const alert = judge(clock).find(({ kind }) => kind === 'no-progress');
      if (alert) gapAlert = { alert, at: clock };
    }
    const thread = threads.get(key) ?? addThread(activity);
    threads.set(key, thread);
    applyEvent(activity, thread, event);
    if (standing || (event.type === 'tool-end' && findCycle(thread.repeats, settings.warnRepeats))) judge(clock);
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
      judge(clock);
      const { state } = findState(activity, RECORDS_ONLY, settings.warnSilence, clock);
      return understood ? { alerts, tokens: activity.tokens, state } : null;
    },
  };
}
