// Codex: it holds its sessions' rollout files open, and each file's first row says whose subagent it is.
import * as z from 'zod/mini';
import { readFirstRow } from '../../system/json-lines';
import { reader } from '../../system/processes';
import type { Adapter, HarnessProcess, LocatedSession, Locator } from '../adapter';
import { codexRollout } from './rollout';

export const adapter: Adapter = { format: codexRollout, createLocator };

const spawnSchema = z.object({ subagent: z.object({ thread_spawn: z.object({ parent_thread_id: z.string() }) }) });
const headSchema = z.object({ payload: z.object({ source: z.optional(z.unknown()) }) });
const sideSchema = z.object({ subagent: z.nonoptional(z.unknown()) });

interface Rollout {
  path: string;
  id: string;
  /** Null for a main thread, and '' for a subagent that does not name its parent, such as a review. */
  parent: string | null;
}

function createLocator(process: HarnessProcess): Locator {
  let known = new Map<string, Rollout>();
  return () => {
    const paths = new Set(process.chain.flatMap(({ pid }) => reader.openFiles(pid)));
    const rollouts = [...paths]
      .filter((path) => /[/\\]rollout-[^/\\]*\.jsonl$/.test(path))
      .sort()
      .flatMap((path) => known.get(path) ?? readRollout(path) ?? []);
    known = new Map(rollouts.map((rollout) => [rollout.path, rollout]));
    return { sessions: groupByParent(rollouts) };
  };
}

/** Null until its first row has been written. */
function readRollout(path: string): Rollout | null {
  const row = readFirstRow(path);
  if (row === undefined) return null;
  const source = headSchema.safeParse(row).data?.payload.source;
  const named = spawnSchema.safeParse(source).data?.subagent.thread_spawn.parent_thread_id;
  const id = /([0-9a-f-]{36})\.jsonl$/.exec(path)?.[1] ?? '';
  return { path, id, parent: named ?? (sideSchema.safeParse(source).success ? '' : null) };
}

/** `rollouts` are in order of their start. */
function groupByParent(rollouts: Rollout[]): LocatedSession[] {
  const sessions: LocatedSession[] = [];
  const byThread = new Map<string, LocatedSession>();
  // Names give the time only to a second, in which a subagent can follow its parent.
  for (const { path, id, parent } of rollouts.toSorted(
    (a, b) => Number(a.parent !== null) - Number(b.parent !== null),
  )) {
    let session = parent === null ? undefined : (byThread.get(parent) ?? sessions[0]);
    if (session) session.transcripts.push({ path, subagent: id });
    else sessions.unshift((session = { id, transcripts: [{ path }] }));
    byThread.set(id, session);
  }
  return sessions;
}
