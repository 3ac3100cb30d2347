// What alerts, notes and the timeline's interventions rest on. `present/fact-words.ts` has the words for each.
import * as z from 'zod/mini';
import type { AlertKind } from './alert-kinds';
import { failureSchema } from './failure';
import { type FactOf, factSchema, openEnum, openObject } from './open-schemas';

const text = z.string();
const number = z.number();
const flag = z.boolean();
const maybeText = z.nullable(text);
const maybeNumber = z.nullable(number);

/** Format 1 stored sentences. */
const worded = { text };

const ALERT_FACTS = {
  worded,
  failed: failureSchema.shape,
  'no-bytes': { ms: number },
  'no-bytes-since-sleep': { ms: number },
  'resets-exhausted': { resets: number },
  'no-progress': { ms: number, silent: flag, retries: number, receiving: flag, spinning: flag, alive: flag },
  'never-began': { ms: number },
  'quiet-tool': { tool: text, leaf: maybeText, ms: number },
  'tool-overdue': { tool: text, limit: number, because: z.enum(['overlaps', 'no-process', 'unheeded']) },
  'same-calls': { names: z.array(text), times: number, ms: number, subagent: maybeText },
  'no-calls': {
    what: z.enum(['answer', 'empty-answer', 'compaction']),
    times: number,
    ms: number,
    subagent: maybeText,
  },
  suspended: { name: text, pid: number },
  'not-exiting': { ms: number },
  memory: { bytes: number, threshold: number },
  unattended: {},
  overslept: {},
  'last-stretch': { stretch: number, ttl: number },
  leftovers: { count: number, first: z.array(z.object({ name: text, pid: number })) },
  /** `loop` names it where a run repeats its alert. It is flat unless it has `returnedTo` an earlier tick. */
  'not-converging': {
    loop: maybeText,
    tick: number,
    flatTicks: number,
    sinceTick: maybeNumber,
    returnedTo: maybeNumber,
    ms: number,
    stuck: z.array(z.tuple([text, number])),
  },
};
export type AlertFact = FactOf<typeof ALERT_FACTS>;

export const raisedAlertSchema = openObject({
  kind: openEnum<AlertKind>(),
  fact: factSchema(ALERT_FACTS),
  since: number,
  /** Null while the alert stands. */
  until: maybeNumber,
});
export type RaisedAlert = z.infer<typeof raisedAlertSchema>;

const NOTES = {
  worded,
  /** `why` is the system's error, or null for lines of an unknown format. */
  unreadable: { path: text, why: maybeText },
  skipped: { path: text, line: number, cause: text, count: number },
  'bad-line': { path: text, line: number, cause: text },
  'more-bad-lines': { count: number },
  'same-folder': { harness: text },
  'same-session': { harness: text },
  untold: { harness: text, session: text },
  'server-down': { harness: text, pid: number, frozen: flag },
  'cannot-end': { why: text },
  'no-session': { harness: text, overdue: flag },
  /** `process` is null for all that the run had left. */
  'cleaned-up': { process: z.nullable(z.object({ name: text, pid: number })) },
  'output-unseen': {},
  'timeline-full': {},
  'relay-bypassed': {},
  'no-counters': { why: text },
  unmeasured: { limits: z.array(text), silent: flag },
};
export type Note = FactOf<typeof NOTES>;
export const noteSchema = factSchema(NOTES);

const INTERVENTIONS = {
  /** `limit` is null for a stop after the turn. */
  deferred: { limit: maybeText, work: z.enum(['process', 'subagent', 'stream']), name: maybeText },
  /** `limit` is null for a retry on request. */
  reset: { limit: maybeText, value: number },
  'tool-stopped': { tool: text, value: number },
};
export type Intervention = FactOf<typeof INTERVENTIONS>;
export const interventionSchema = factSchema(INTERVENTIONS);
