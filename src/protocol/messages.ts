// The JSON-RPC messages between the monitor and its clients: editors, the CLI and controllers.
import * as z from 'zod/mini';
import type { Traffic } from '../core/activity/stream';
import { limitsSchema } from '../core/model/limits';
import type { ReportedRun } from '../core/present/report';
import type { Alert, Run, RunProcess } from '../core/model/run';
import { traceSpecSchema } from '../core/model/settings';
import { deadlineChange } from '../core/model/orders';

/** An id, a unique prefix of one, a name, or `pid:N`. */
const run = z.string();

/** The parameters of each request to the monitor. */
export const REQUESTS = {
  hello: z.object({ pid: z.number() }),
  /** Asks an older monitor to leave, so that a newer client can start its own. */
  retire: z.object({}),
  /** Names this client's folders, in place of any before. A `window` is then sent snapshots and notices. */
  watch: z.object({ folders: z.array(z.string()), traces: z.array(traceSpecSchema), window: z.boolean() }),
  focus: z.object({ focused: z.boolean() }),
  /** `filter` is text to find in a run's id, name, harness, folder or ending. */
  history: z.object({ limit: z.number(), offset: z.number(), filter: z.string() }),
  report: z.object({ run }),
  /** Answers when the stop is verified, and fails with the survivors' names if it is not. */
  stop: z.object({ run, when: z.enum(['gracefully', 'now', 'after-turn']) }),
  /** Withdraws a stop after the turn, whose request then answers with the run still live. */
  cancelStop: z.object({ run }),
  ttl: z.object({ run, change: deadlineChange }),
  /** Changes any limits that need no relay. 0 turns one off. */
  limit: z.object({ run, changes: limitsSchema }),
  retry: z.object({ run }),
  delete: z.object({ run }),
  /** The user's processes that this client may attach to. */
  processes: z.object({}),
  /** A controller announces its run, and again whenever the record changes. It may be of an older format. */
  control: z.object({ record: z.looseObject({ format: z.number() }) }),
  /** Answers once every controller has been told of its run's sessions in shared servers, as they are now. */
  placeSessions: z.object({}),
  /** The shared servers that are running. */
  servers: z.object({}),
};

export interface Snapshot {
  /** Live runs, ended ones that left processes running, and this client's loops. */
  runs: Run[];
  /** Faults that the user should hear of once, such as a broken config or a full disk. */
  problems: string[];
  /** Changes whenever the history does. */
  historyVersion: string;
}

export interface Results {
  hello: { version: string; pid: number };
  retire: null;
  watch: Snapshot;
  focus: null;
  history: { runs: Run[]; problems: string[] };
  report: ReportedRun;
  stop: Run;
  cancelStop: Run;
  ttl: Run;
  limit: Run;
  retry: Run;
  delete: null;
  processes: (RunProcess & { cwd: string | null })[];
  control: null;
  placeSessions: null;
  servers: { harness: string; pid: number; sessions: number; working: number; problem: string | null }[];
}

export type Method = keyof typeof REQUESTS;
export type Params<M extends Method> = z.infer<(typeof REQUESTS)[M]>;

/** A controller's answer: the relay's connections for `traffic`, whether there was one to `reset`, and otherwise null. */
export type OrderResult = Traffic[] | boolean | null;

/** Something to tell the user once. The monitor sends it to one window. */
export interface Notice {
  kind: 'alert' | 'needs-you' | 'turn-finished' | 'limit-ended';
  /** A sentence that names the run. It holds text from agents. */
  text: string;
  run: Run;
  alert: Alert | null;
}
