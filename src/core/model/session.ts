// One conversation of one harness, with its subagents, for as long as one run worked in it.
// Each moment of a session belongs to one run, so that nothing is counted twice.
import * as z from 'zod/mini';
import { openObject } from './open-schemas';

/** The `harness` of the session that holds what a run reports itself, in its events file. */
export const OWN_EVENTS = 'events';

const transcriptSchema = openObject({
  /** Numbers it within the run. The timeline says by this which file gave a span. */
  slot: z.number(),
  path: z.string(),
  subagent: z.nullable(z.string()),
  /** When lines with no time of their own were read: up to each line number, by each time. */
  stamps: z.array(z.tuple([z.number(), z.number()])),
  /** What lies before `offset`, which begins `line`, may be gone. `rows` stand for it, up to the time `at`. */
  checkpoint: z.optional(
    z.object({
      offset: z.number(),
      line: z.number(),
      at: z.number(),
      rows: z.array(z.record(z.string(), z.unknown())),
    }),
  ),
});
export type TranscriptEntry = z.infer<typeof transcriptSchema>;

export const sessionSchema = openObject({
  /** Numbers it within the run. */
  key: z.number(),
  harness: z.string(),
  /** The harness's own, or '' if it gives none. */
  id: z.string(),
  /** Names the process that wrote it. One process's sessions can repeat each other's rows. */
  scope: z.string(),
  /** What was written before this is not the run's. */
  since: z.number(),
  /** Its last row's time, once the run has left it. It is then settled, and never read again. */
  until: z.nullable(z.number()),
  /** Its usage up to this time is counted elsewhere: by another run, or apart since a transcript was replaced. */
  carriedUntil: z.optional(z.number()),
  /** The stretches in which another run worked in it. */
  yielded: z.array(z.object({ from: z.number(), to: z.nullable(z.number()) })),
  /** Empty once it is settled. */
  transcripts: z.array(transcriptSchema),
  /** The transcript that a person can open. */
  file: z.nullable(z.string()),
  resume: z.nullable(z.array(z.string())),
});
export type Session = z.infer<typeof sessionSchema>;

/** Whether what the session wrote at this time is another run's. */
export function isYielded({ yielded }: Session, at: number): boolean {
  return yielded.some(({ from, to }) => at >= from && at <= (to ?? Infinity));
}
