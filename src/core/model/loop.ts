// Steps that should converge. A loop is no run: it has no process, and is dressed as a run only to be shown.
import * as z from 'zod/mini';
import { noteSchema, raisedAlertSchema } from './facts';
import { openObject } from './open-schemas';

export const LOOP_FORMAT = 2;

const tickSchema = z.object({
  tick: z.number(),
  /** By label. Weed is 1 for dirty and 0 for clean. */
  metrics: z.record(z.string(), z.number()),
  phases: z.array(z.object({ name: z.string(), reason: z.nullable(z.string()), seconds: z.nullable(z.number()) })),
  verdict: z.enum(['first', 'improved', 'flat', 'returned', 'converged']),
});
export type Tick = z.infer<typeof tickSchema>;

const traceSchema = openObject({
  file: z.string(),
  convergence: z.object({
    stalled: z.boolean(),
    flatTicks: z.number(),
    sinceTick: z.nullable(z.number()),
    converged: z.boolean(),
  }),
  /** The latest ticks, oldest first. */
  ticks: z.array(tickSchema),
  /** The latest subagent calls. */
  timings: z.array(z.object({ agent: z.string(), durationMs: z.number(), at: z.nullable(z.string()) })),
});
export type Trace = z.infer<typeof traceSchema>;

/** `loop.json`, written by the monitor when the loop ends. */
export const loopSchema = openObject({
  format: z.literal(LOOP_FORMAT),
  id: z.string(),
  name: z.string(),
  harness: z.string(),
  folder: z.string(),
  startedAt: z.number(),
  endedAt: z.nullable(z.number()),
  alerts: z.array(raisedAlertSchema),
  notes: z.array(noteSchema),
  /** Null for a file in which no tick can be read. */
  trace: z.nullable(traceSchema),
});
export type Loop = z.infer<typeof loopSchema>;
