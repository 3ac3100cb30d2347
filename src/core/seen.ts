// What the monitor stores of what it has seen of a run.
import * as z from 'zod/mini';
import { FORMAT, sampledSchema } from './record';
import { ALERT_KINDS } from './run';

/** `input` excludes cached tokens, and `output` includes reasoning. */
export const tokensSchema = z.object({
  input: z.number(),
  output: z.number(),
  cacheRead: z.number(),
  cacheWrite: z.number(),
});

export const alertSchema = z.object({
  kind: z.enum(ALERT_KINDS),
  message: z.string(),
  since: z.string(),
  /** Null while the alert stands. */
  until: z.nullable(z.string()),
});

export const subagentSchema = z.object({ name: z.string(), startedAt: z.string(), endedAt: z.nullable(z.string()) });

export const tickSchema = z.object({
  tick: z.number(),
  /** By label. Weed is 1 for dirty and 0 for clean. */
  metrics: z.record(z.string(), z.number()),
  phases: z.array(z.object({ name: z.string(), reason: z.nullable(z.string()), seconds: z.nullable(z.number()) })),
  verdict: z.enum(['first', 'improved', 'flat', 'returned', 'converged']),
});

export const loopSchema = z.object({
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

/** How the run stood when its ending began. */
const evidenceSchema = z.object({
  turnOpen: z.boolean(),
  unreadable: z.boolean(),
  sinceLife: z.optional(z.number()),
  sinceProgress: z.optional(z.number()),
  inFlight: z.optional(z.string()),
  inFlightFor: z.optional(z.number()),
  liveChildren: z.optional(z.number()),
});
export type Evidence = z.infer<typeof evidenceSchema>;

/** `seen.json`, written by the monitor. */
export const seenSchema = z.object({
  ...sampledSchema.shape,
  harness: z.nullable(z.string()),
  tokens: tokensSchema,
  alerts: z.array(alertSchema),
  notes: z.array(z.string()),
  subagents: z.array(subagentSchema),
  evidence: z.nullable(evidenceSchema),
  transcript: z.nullable(z.string()),
  resume: z.nullable(z.array(z.string())),
  /** Each file that has been read for the run, so that a restarted monitor reads it again. */
  sources: z.array(
    z.object({
      format: z.string(),
      path: z.string(),
      scope: z.string(),
      since: z.number(),
      session: z.string(),
      /** When lines with no time of their own were read: up to each line number, by each time. */
      stamps: z.array(z.tuple([z.number(), z.number()])),
    }),
  ),
  /** Time asleep or waiting for the user, which no record would tell a restarted monitor. */
  pauses: z.array(z.object({ from: z.number(), to: z.number() })),
  /** For a run with limits, when it was last known to be watched. What came after counts toward none. */
  watchedUntil: z.nullable(z.number()),
  /** The ids of the loops that were joined to the run. */
  loops: z.array(z.string()),
  loop: z.nullable(loopSchema),
});
export type Seen = z.infer<typeof seenSchema>;

export function newSeen(): Seen {
  return {
    format: FORMAT,
    harness: null,
    tokens: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
    alerts: [],
    notes: [],
    subagents: [],
    evidence: null,
    transcript: null,
    resume: null,
    members: [],
    tags: [],
    sources: [],
    pauses: [],
    watchedUntil: null,
    loops: [],
    loop: null,
  };
}
