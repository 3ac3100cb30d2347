// The rollout files that a Codex process holds open. Each file's first row says whose subagent it is.
import * as z from 'zod/mini';
import { readFirstRow } from '../../system/json-lines';
import { reader } from '../../system/processes';
import type { HarnessProcess } from '../adapter';

const spawnSchema = z.object({ subagent: z.object({ thread_spawn: z.object({ parent_thread_id: z.string() }) }) });
const text = z.catch(z.optional(z.string()), undefined);
const headSchema = z.object({ payload: z.object({ source: z.optional(z.unknown()), session_id: text, cwd: text }) });
const sideSchema = z.object({ subagent: z.nonoptional(z.unknown()) });

export interface Rollout {
  path: string;
  id: string;
  /** Null for a main thread, and '' for a subagent that does not name its parent, such as a review. */
  parent: string | null;
  /** The main thread's id, which only newer versions record. */
  session?: string;
  cwd?: string;
}

/** Gives a function that lists them in order of their start, and reads each one's first row once. */
export function followRollouts(process: HarnessProcess): () => Rollout[] {
  let known = new Map<string, Rollout>();
  return () => {
    // The chain grows when a wrapper that was seen alone starts the program.
    const paths = new Set(process.chain.flatMap(({ pid }) => reader.openFiles(pid)));
    const rollouts = [...paths]
      .filter(isRollout)
      .sort()
      .flatMap((path) => known.get(path) ?? readRollout(path) ?? []);
    known = new Map(rollouts.map((rollout) => [rollout.path, rollout]));
    return rollouts;
  };
}

export function isRollout(path: string): boolean {
  return /[/\\]rollout-[^/\\]*\.jsonl$/.test(path);
}

/** Null until its first row has been written. */
function readRollout(path: string): Rollout | null {
  const row = readFirstRow(path);
  if (row === undefined) return null;
  const { source, session_id: session, cwd } = headSchema.safeParse(row).data?.payload ?? {};
  const named = spawnSchema.safeParse(source).data?.subagent.thread_spawn.parent_thread_id;
  const id = /([0-9a-f-]{36})\.jsonl$/.exec(path)?.[1] ?? '';
  return { path, id, parent: named ?? (sideSchema.safeParse(source).success ? '' : null), session, cwd };
}
