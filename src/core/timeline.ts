import * as z from 'zod/mini';

export const SPAN_KINDS = [
  'model',
  'retry',
  'tool',
  'subagent',
  'needs-you',
  'alert',
  'deferral',
  'reset',
  'tool-timeout',
  'sleep',
] as const;

/** A stretch of a run, in epoch ms. A moment, such as a reset, ends where it starts. */
export const spanSchema = z.object({
  kind: z.enum(SPAN_KINDS),
  name: z.string(),
  start: z.number(),
  end: z.number(),
  error: z.optional(z.boolean()),
});
export type Span = z.infer<typeof spanSchema>;

/** Use of the machine and the model. `tokens` is input, output and cache writes so far. */
export const sampleSchema = z.object({
  kind: z.literal('sample'),
  at: z.number(),
  tokens: z.number(),
  cpuPercent: z.number(),
  rssBytes: z.number(),
});
export type Sample = z.infer<typeof sampleSchema>;

export type TimelineEntry = Span | Sample;
