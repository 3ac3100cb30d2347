// The file in which Claude Code's daemon lists its jobs. It also holds the jobs' socket keys, which are not taken.
import { join } from 'node:path';
import * as z from 'zod/mini';
import { readJson, statOf } from '../../system/files';
import type { ProcessInfo } from '../../system/process-reader';
import { reader } from '../../system/processes';
import { epochMs } from '../rows';

const text = z.catch(z.optional(z.string()), undefined);
const jobSchema = z.object({
  sessionId: z.string(),
  cwd: z.string(),
  replPid: z.optional(z.number()),
  replProcStart: z.optional(z.union([z.string(), z.number()])),
  dispatch: z.object({
    createdAt: epochMs,
    launch: z.optional(z.object({ sessionId: text, fork: z.optional(z.boolean()) })),
    source: text,
    env: z.optional(z.object({ CLAUDE_CODE_LAUNCHED_BY_SESSION_IDS: text })),
  }),
});
const rosterSchema = z.object({ supervisorPid: z.number(), workers: z.record(z.string(), jobSchema) });
const stateSchema = z.object({ state: z.string() });
const wakingSchema = z.object({
  selfWake: z.optional(z.boolean()),
  inFlight: z.optional(z.object({ tasks: z.number(), queued: z.number() })),
});

export type Job = z.infer<typeof jobSchema>;
export type Roster = z.infer<typeof rosterSchema>;

export function rosterPath(root: string): string {
  return join(root, 'daemon', 'roster.json');
}

/** Null if it is there and cannot be understood. */
export function readRoster(root: string): Roster | null {
  return statOf(rosterPath(root)) ? readJson(rosterPath(root), rosterSchema) : { supervisorPid: 0, workers: {} };
}

/** With no daemon to keep it, the roster goes on listing a job that has been stopped. */
export function stateOf(root: string, id: string): string {
  return readJson(join(root, 'jobs', id, 'state.json'), stateSchema)?.state ?? '';
}

/** Whether a schedule, a queued prompt or a background task will give an idle job another turn. */
export function willWake(root: string, id: string): boolean {
  const { selfWake = false, inFlight } = readJson(join(root, 'jobs', id, 'state.json'), wakingSchema) ?? {};
  return selfWake || (inFlight?.tasks ?? 0) + (inFlight?.queued ?? 0) > 0;
}

/** A stop leaves the state of a job that had finished as it was. */
export function isFinal(state: string): boolean {
  return ['stopped', 'done', 'failed'].includes(state);
}

export function workerOf({ replPid, replProcStart }: Job): ProcessInfo | null {
  const info = replPid ? reader.get(replPid) : null;
  // The start is in /proc's terms, which only the reader that knows sids shares.
  if (!info || (info.sid !== null && replProcStart !== undefined)) {
    return info?.start === String(replProcStart) ? info : null;
  }
  return /claude/.test(reader.argv(info.pid).slice(0, 2).join(' ')) ? info : null;
}
