// A run's sessions that live in a shared server, as its controller needs to know them.
import * as z from 'zod/mini';
import { identitySchema } from './identity';

/** All that it takes to end a session, as plain JSON with no secret in it. */
const sessionRefSchema = z.object({
  harness: z.string(),
  session: z.string(),
  server: identitySchema,
  /** Paths and ids that only the harness's own host reads. */
  where: z.record(z.string(), z.optional(z.string())),
});
export type SessionRef = z.infer<typeof sessionRefSchema>;

export const holdingSchema = z.object({
  ref: sessionRefSchema,
  /** False for a session that may as well be another run's. It is never ended, only named. */
  sure: z.boolean(),
  /** What its tools carry, if they are no older than `born`. */
  marks: z.array(z.string()),
  born: z.number(),
  /** Its worker, and the clients that have joined it. */
  processes: z.array(identitySchema),
});
export type Holding = z.infer<typeof holdingSchema>;

/** A session that a stop has not ended, or '' if it is not known which. `why` is the host's own words, or null if it could not be told from another. */
export const unstoppedSchema = z.object({
  harness: z.string(),
  session: z.string(),
  server: z.number(),
  why: z.nullable(z.string()),
});
export type Unstopped = z.infer<typeof unstoppedSchema>;

/** A UUID that stands for a run, where a harness will carry nothing else. */
export function launchTag(runId: string): string {
  const hex = Array.from(runId, (letter) => letter.charCodeAt(0).toString(16)).join('');
  return `57a11000-0000-4000-8000-${hex.padStart(12, '0').slice(-12)}`;
}
