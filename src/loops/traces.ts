// A loop's trace and timing lines: Allium's, and those of any loop that `traces` describes.
import * as z from 'zod/mini';
import type { Goals } from '../core/loops/convergence';
import type { Tick, Trace } from '../core/model/loop';
import { iso } from '../core/model/run';
import type { TraceSpec } from '../core/model/settings';
import { plainText, quote } from '../core/model/text';
import {
  fieldAt,
  fieldOf,
  looseAmount,
  looseFlag,
  looseNumber,
  looseText,
  looseTime,
  spelt,
} from '../core/model/spelling';

export interface TraceFormat {
  harness: 'allium' | 'other';
  goals: Goals;
  /** `next` is the number for a tick that gives none. */
  read(row: unknown, next: number): Omit<Tick, 'verdict'> | { bad: string };
}

interface Metric {
  label: string;
  path: string;
  schema: z.ZodMiniType<number>;
  expected: string;
  optional?: boolean;
}

const counted = { schema: looseAmount.check(z.refine(Number.isInteger)), expected: 'a whole number' };
const weed = z.pipe(
  z.pipe(z.string().check(z.trim(), z.toLowerCase()), z.enum(['clean', 'dirty'])),
  z.transform((verdict) => Number(verdict === 'dirty')),
);
const ALLIUM_METRICS: Metric[] = [
  { label: 'failed tests', path: 'tests.failed', ...counted },
  { label: 'passed tests', path: 'tests.passed', ...counted, optional: true },
  { label: 'uncovered obligations', path: 'uncovered_obligations', ...counted },
  { label: 'blocking questions', path: 'open_questions.blocking', ...counted },
  { label: 'weed', path: 'weed', schema: weed, expected: '"clean" or "dirty"' },
];

export const alliumTrace: TraceFormat = {
  harness: 'allium',
  goals: { fall: ALLIUM_METRICS.filter((metric) => !metric.optional).map((metric) => metric.label), rise: [] },
  read: (row) => readTick(row, ALLIUM_METRICS, 'tick', undefined),
};

export function isAlliumTick(row: unknown): boolean {
  return fieldOf(row, 'tick') !== undefined && ['tests', 'weed'].some((name) => fieldOf(row, name) !== undefined);
}

const measure = z.union([looseNumber, z.pipe(looseFlag, z.transform(Number))]);

export function customTrace({ fall, rise, tick }: TraceSpec): TraceFormat {
  const metrics = [...fall, ...rise].map((path) => ({
    label: plainText(path),
    path,
    schema: measure,
    expected: 'a number',
  }));
  return {
    harness: 'other',
    goals: { fall: fall.map((path) => plainText(path)), rise: rise.map((path) => plainText(path)) },
    read: (row, next) => readTick(row, metrics, tick ?? 'tick', tick === undefined ? next : undefined),
  };
}

function readTick(
  row: unknown,
  wanted: Metric[],
  tickPath: string,
  fallback: number | undefined,
): ReturnType<TraceFormat['read']> {
  if (typeof row !== 'object' || row === null || Array.isArray(row)) return { bad: 'it is not a JSON object' };
  const complain = (path: string, expected: string) => {
    const value = fieldAt(row, path);
    return { bad: value === undefined ? `it has no "${path}"` : `its "${path}" is ${quote(value)}, not ${expected}` };
  };
  const tick = counted.schema.safeParse(fieldAt(row, tickPath)).data ?? fallback;
  if (tick === undefined) return complain(tickPath, counted.expected);
  const metrics: Tick['metrics'] = {};
  for (const { label, path, schema, expected, optional } of wanted) {
    const value = schema.safeParse(fieldAt(row, path)).data;
    if (value !== undefined) metrics[label] = value;
    else if (!optional) return complain(path, expected);
  }
  return { tick, metrics, phases: readPhases(row) };
}

const MOST_PHASES = 50;
const phaseSchema = spelt({ name: looseText, reason: z.catch(z.optional(looseText), undefined) });

/** Phases bear on no verdict, so one that cannot be read is left out and its tick stands. */
function readPhases(row: object): Tick['phases'] {
  const durations = fieldOf(row, 'durations_s');
  return [fieldOf(row, 'phases')]
    .flat()
    .slice(0, MOST_PHASES)
    .flatMap((phase) => phaseSchema.safeParse(typeof phase === 'string' ? { name: phase } : phase).data ?? [])
    .map(({ name, reason }) => ({
      name: plainText(name, 80),
      reason: reason ? plainText(reason) : null,
      seconds: looseAmount.safeParse(fieldOf(durations, name)).data ?? null,
    }));
}

export const timingSchema = z.pipe(
  spelt({ ts: z.optional(looseTime), agent: looseText, duration_ms: looseAmount }),
  z.transform(({ ts, agent, duration_ms }): Trace['timings'][number] => {
    return { agent: plainText(agent, 80), durationMs: duration_ms, at: ts === undefined ? null : iso(ts) };
  }),
);

export function isTiming(row: unknown): boolean {
  return fieldOf(row, 'agent') !== undefined && fieldOf(row, 'duration_ms') !== undefined;
}
