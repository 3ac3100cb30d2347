// A run's record: what its controller decides and has done. Times are epoch ms, but for `due` and `born`, which are on the elapsed clock:
// ms since boot, which counts sleep and ignores changes to the system clock.
import * as z from 'zod/mini';
import { holdingSchema, unstoppedSchema } from './hosted';
import { identitySchema } from './identity';
import { limitsSchema } from './limits';
import { openEnum, openObject } from './open-schemas';

export const RECORD_FORMAT = 2;

/** A `cleanup` only ends a process of its `parent`'s. It is never listed, and leaves no history. */
export type Origin = 'launched' | 'adopted' | 'discovered' | 'cleanup';

const LIMIT_REASONS = ['ttl', 'idle', 'turn', 'inactivity', 'tokens', 'alert'] as const;
export const END_REASONS = [...LIMIT_REASONS, 'exited', 'stopped', 'hangup', 'failed-to-start', 'lost'] as const;
export type EndReason = (typeof END_REASONS)[number];

export function isLimitReason(reason: string): boolean {
  return (LIMIT_REASONS as readonly string[]).includes(reason);
}

const memberSchema = z.object({ ...identitySchema.shape, name: z.string(), shared: z.boolean() });
export type KnownMember = z.infer<typeof memberSchema>;

/** Where pids mean something: one pid namespace in one boot of one host. */
const placeSchema = z.object({ host: z.string(), boot: z.string(), pidSpace: z.string() });
export type Place = z.infer<typeof placeSchema>;

const deadlineSchema = z.object({
  at: z.number(),
  due: z.number(),
  /** How long the run was given. */
  ttl: z.number(),
  /** It passed during sleep, and has been moved one grace on. */
  overslept: z.boolean(),
});
export type Deadline = z.infer<typeof deadlineSchema>;

const finallyOutcomeSchema = z.object({
  outcome: z.enum(['running', 'succeeded', 'failed', 'timed-out', 'unknown']),
  exitCode: z.nullable(z.number()),
});
export type FinallyOutcome = z.infer<typeof finallyOutcomeSchema>;

/** What a controller needs of the monitor's account: the processes last sampled, and the variables that tie others to the run. */
export const sampledSchema = z.object({
  members: z.array(memberSchema),
  tags: z.array(z.string()),
});
export type Sampled = z.infer<typeof sampledSchema>;

/** `run.json`, written by the run's controller, or by the monitor while it has none. */
export const recordSchema = openObject({
  format: z.literal(RECORD_FORMAT),
  /**
   * A run that is `held` is its controller's to write, until it has ended and left nothing running.
   * One that is only `watched`, or has `ended`, is the monitor's.
   */
  phase: z.enum(['watched', 'held', 'ended']),
  id: z.string().check(z.regex(/^[a-z0-9]+$/)),
  /** Counts up with each change, so that the newer of two copies is known. */
  revision: z.number(),
  name: z.string(),
  harness: z.string(),
  origin: openEnum<Origin>(),
  cwd: z.string(),
  profile: z.nullable(z.string()),
  detached: z.boolean(),
  /** The cap on a detached run's log if the controller is to keep it, or 0. */
  logMaxBytes: z.number(),
  parent: z.nullable(z.string()),
  place: placeSchema,
  startedAt: z.number(),
  /** No process of the run is older. */
  born: z.number(),
  top: z.nullable(identitySchema),
  controller: z.nullable(identitySchema),
  /** Whether a launched run began with the keyboard. */
  foreground: z.nullable(z.boolean()),
  /** Whatever started the controller. */
  launcher: z.nullable(z.number()),
  /** The value of RLIMIT_LOCKS that marks the run's processes. */
  marker: z.nullable(z.number()),
  /** The tmux or screen server that the run itself was started in. */
  multiplexer: z.string(),
  deadline: z.nullable(deadlineSchema),
  grace: z.number(),
  /** Inside another run: the deadline and grace that it would have alone, and the outer deadline that it has followed. */
  nesting: z._default(
    z.nullable(z.object({ own: z.nullable(deadlineSchema), grace: z.number(), outerDue: z.nullable(z.number()) })),
    null,
  ),
  limits: limitsSchema,
  relay: z.boolean(),
  /** When a stop after the turn was asked for. */
  afterTurn: z.nullable(z.number()),
  takeovers: z.number(),
  slept: z.number(),
  /** The first cause. It is saved before any signal and never replaced. */
  cause: z.nullable(z.object({ reason: openEnum<EndReason>(), at: z.number(), limit: z.nullable(z.number()) })),
  /** A stop under way: when it turns to force, and who has had TERM. */
  stopping: z.nullable(z.object({ due: z.number(), asked: z.array(identitySchema) })),
  /** How many stops have been carried through. */
  sweeps: z.number(),
  end: z.nullable(
    z.object({
      at: z.number(),
      exitCode: z.nullable(z.number()),
      signal: z.nullable(z.string()),
      forced: z.boolean(),
      /** What the stop could not end. What a run leaves when it exits by itself are leftovers, and not counted here. */
      survivors: z.number(),
    }),
  ),
  /** The processes found by the controller's last scan. After the end, these are the leftovers. */
  members: z.array(memberSchema),
  /** Its sessions in shared servers. While it has any, it does not end with its top process. */
  hosted: z._default(z.array(holdingSchema), []),
  /** Set if it was launched as what may be a shared server's client, or as a command that hands that a task. */
  handsOver: z._default(z.nullable(z.enum(['launcher', 'headless', 'interactive'])), null),
  /** How its top process exited, if it has outlived that. */
  topExit: z._default(z.nullable(z.object({ exitCode: z.nullable(z.number()), signal: z.nullable(z.string()) })), null),
  /** What the last attempt at a stop left running there. */
  unstopped: z._default(z.array(unstoppedSchema), []),
  /** It `lingers` while what it started runs on, under its limit. */
  finally: z.nullable(z.object({ ...finallyOutcomeSchema.shape, due: z.number(), lingers: z.boolean() })),
});
export type RunRecord = z.infer<typeof recordSchema>;

type Essentials = 'phase' | 'id' | 'name' | 'harness' | 'origin' | 'cwd' | 'place' | 'startedAt' | 'born';

export const DEFAULT_GRACE = 30_000;

export function newRecord(fields: Pick<RunRecord, Essentials> & Partial<RunRecord>): RunRecord {
  return {
    format: RECORD_FORMAT,
    revision: 0,
    profile: null,
    detached: false,
    logMaxBytes: 0,
    parent: null,
    top: null,
    controller: null,
    foreground: null,
    launcher: null,
    marker: null,
    multiplexer: '',
    deadline: null,
    grace: DEFAULT_GRACE,
    nesting: null,
    limits: {},
    relay: false,
    afterTurn: null,
    takeovers: 0,
    slept: 0,
    cause: null,
    stopping: null,
    sweeps: 0,
    end: null,
    members: [],
    hosted: [],
    handsOver: null,
    topExit: null,
    unstopped: [],
    finally: null,
    ...fields,
  };
}
