// Claude Code: a registry file for each process names the session, whose transcript and subagents lie beside each other.
import { readdirSync } from 'node:fs';
import { join, sep } from 'node:path';
import * as z from 'zod/mini';
import type { Event } from '../../core/model/events';
import { attempt, listFolder, readJson, stampOf, statOf } from '../../system/files';
import type { Adapter, HarnessProcess, LocatedSession, Locator } from '../adapter';
import { epochMs } from '../rows';
import { claudeTranscript } from './transcript';

export const adapter: Adapter = { format: claudeTranscript, createLocator };

const registrySchema = z.object({
  sessionId: z.string().check(z.regex(/^[\w-]+$/)),
  cwd: z.optional(z.string()),
  procStart: z.optional(z.union([z.string(), z.number()])),
  status: z.optional(z.string()),
  waitingFor: z.catch(z.string(), ''),
  statusUpdatedAt: z.catch(z.optional(epochMs), undefined),
});
type Registry = z.infer<typeof registrySchema> & { writtenAt: number };

const SEARCH_EVERY = 5000;

export function rootOf({ env, home }: Pick<HarnessProcess, 'env' | 'home'>): string {
  return env.CLAUDE_CONFIG_DIR || join(home, '.claude');
}

function createLocator(process: HarnessProcess): Locator {
  const root = rootOf(process);
  const registries = join(root, 'sessions');
  let stamp = '';
  let registry: Registry | undefined;
  let found: { session: string; stem: string } | undefined;
  let searchedAt = -Infinity;
  let status: Event | undefined;

  function findStem({ sessionId, cwd, status }: Registry, now: number): string | undefined {
    const projects = join(root, 'projects');
    const holds = (project: string) => statOf(join(projects, project, `${sessionId}.jsonl`)) !== null;
    const usual = (cwd ?? process.cwd ?? '').replace(/[^a-zA-Z0-9]/g, '-');
    if (holds(usual)) return join(projects, usual, sessionId);
    // A very long folder name is shortened, and a session can be resumed from another folder.
    if (status !== 'busy' || now - searchedAt < SEARCH_EVERY) return undefined;
    searchedAt = now;
    const project = listFolder(projects).find(holds);
    return project && join(projects, project, sessionId);
  }

  return (now, last) => {
    if (last) searchedAt = -Infinity;
    const paths = process.chain.map(({ pid }) => `${registries}${sep}${pid}.json`);
    const latest = paths.map(stampOf).join();
    if (latest !== stamp) {
      // It is removed at exit and can be caught half written. Either way, what it last said stands.
      const read = paths.map((path, index) => readRegistry(path, process, index)).find(Boolean);
      if (read || !/\d/.test(latest)) stamp = latest;
      if (read) status = statusOf(read, registry);
      registry = read ?? registry;
    }
    if (!registry) return { sessions: [] };
    if (found?.session !== registry.sessionId) {
      const stem = findStem(registry, now);
      found = stem ? { session: registry.sessionId, stem } : undefined;
    }
    if (!found) return { sessions: [], status: registry.status === 'busy' ? undefined : status };
    const transcripts = [{ path: `${found.stem}.jsonl` }, ...subagentsOf(found.stem)];
    return { sessions: [{ id: found.session, transcripts }], status };
  };
}

/** The file outlives a killed process, so it counts only if it is about this one. */
function readRegistry(path: string, { chain, startedAt }: HarnessProcess, index: number): Registry | undefined {
  const registry = readJson(path, registrySchema);
  const writtenAt = statOf(path)?.mtimeMs ?? 0;
  const info = chain[index];
  if (!registry || !info) return undefined;
  // `procStart` is in /proc's terms, which only the reader that knows sids shares.
  const comparable = registry.procStart !== undefined && info.sid !== null;
  const current = comparable ? String(registry.procStart) === info.start : writtenAt >= startedAt - 1000;
  return current ? { ...registry, writtenAt } : undefined;
}

function statusOf({ status, waitingFor, statusUpdatedAt, writtenAt }: Registry, before?: Registry): Event | undefined {
  const at = statusUpdatedAt ?? writtenAt;
  // A menu that the user opened, such as that of /model, asks nothing of them. It says nothing of a turn behind it.
  const asks = (registry?: Pick<Registry, 'status' | 'waitingFor'>) =>
    registry?.status === 'waiting' && registry.waitingFor !== 'dialog open';
  if (asks({ status, waitingFor })) return { type: 'needs-you', reason: waitingFor, at };
  if (status === 'idle' || status === 'shell') return { type: 'turn-end', background: status === 'shell', at };
  if (asks(before)) return { type: 'progress', at };
  return status === 'waiting' ? { type: 'heartbeat', at } : undefined;
}

function subagentsOf(stem: string): LocatedSession['transcripts'] {
  const folder = `${stem}${sep}subagents`;
  const names = statOf(folder) && attempt(() => readdirSync(folder, { recursive: true, encoding: 'utf8' }));
  return (names ?? []).flatMap((name) => {
    const subagent = /agent-([\w-]+)\.jsonl$/.exec(name)?.[1];
    return subagent ? { path: join(folder, name), subagent } : [];
  });
}
