// The monitor's account of a run, in `seen.json`. Times are epoch ms.
import * as z from 'zod/mini';
import { noteSchema, raisedAlertSchema } from './facts';
import { failureSchema } from './failure';
import { identitySchema } from './identity';
import { openObject } from './open-schemas';
import { sampledSchema } from './record';
import { sessionSchema } from './session';
import { usageSchema } from './tokens';

export const ACCOUNT_FORMAT = 2;

/** How the run stood when its ending began. */
const evidenceSchema = openObject({
  turnOpen: z.boolean(),
  unreadable: z.boolean(),
  sinceLife: z.optional(z.number()),
  sinceProgress: z.optional(z.number()),
  inFlight: z.optional(z.string()),
  inFlightFor: z.optional(z.number()),
  liveChildren: z.optional(z.number()),
});
export type Evidence = z.infer<typeof evidenceSchema>;

const subagentCallSchema = z.object({ name: z.string(), since: z.number(), until: z.nullable(z.number()) });
export type SubagentCall = z.infer<typeof subagentCallSchema>;

/** The activity's times that settled sessions would not give a restarted monitor again. */
export const CLOCKS = ['lastProgress', 'lastUsage', 'lastTurnEnd', 'lastAnswer', 'attendedUntil'] as const;

export const accountSchema = openObject({
  format: z.literal(ACCOUNT_FORMAT),
  ...sampledSchema.shape,
  /** The harness that a script turned out to run. */
  harness: z.nullable(z.string()),
  /** The latest sessions. What earlier ones used is in `usage` under a key that none has. */
  sessions: z.array(sessionSchema),
  /** The key of the session to open or resume. */
  latest: z.nullable(z.number()),
  usage: z.array(usageSchema),
  /** The tokens of each run that was started inside this one, by its id. */
  spentInside: z.record(z.string(), z.number()),
  alerts: z.array(raisedAlertSchema),
  notes: z.array(noteSchema),
  subagents: z.array(subagentCallSchema),
  evidence: z.nullable(evidenceSchema),
  /** What ended its last turn, until a later one mends it. */
  failure: z._default(z.nullable(failureSchema), null),
  clocks: z.record(z.string(), z.number()),
  /** Time asleep or waiting for the user, which no transcript would tell a restarted monitor. */
  pauses: z.array(z.object({ from: z.number(), to: z.number() })),
  /** For a run with limits, when it was last known to be watched. What came after counts toward none. */
  watchedUntil: z.nullable(z.number()),
  /** The ids of the loops that were joined to the run. */
  loops: z.array(z.string()),
  /** What is only likely to be its leftovers. Null until its top process has gone. */
  strays: z._default(z.nullable(z.array(z.object({ ...identitySchema.shape, name: z.string() }))), null),
  /** Its processes that were stopped one by one. */
  cleanedUp: z._default(z.array(z.object({ name: z.string(), pid: z.number() })), []),
  /** The next number to give a session or a transcript. */
  nextKey: z.number(),
});
export type Account = z.infer<typeof accountSchema>;

export function newAccount(): Account {
  return {
    format: ACCOUNT_FORMAT,
    members: [],
    tags: [],
    harness: null,
    sessions: [],
    latest: null,
    usage: [],
    spentInside: {},
    alerts: [],
    notes: [],
    subagents: [],
    evidence: null,
    failure: null,
    clocks: {},
    pauses: [],
    watchedUntil: null,
    loops: [],
    strays: null,
    cleanedUp: [],
    nextKey: 0,
  };
}
