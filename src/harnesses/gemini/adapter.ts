// Gemini CLI: its chats lie in a folder for each project, and are matched to a process by folder and time.
import { basename, join } from 'node:path';
import * as z from 'zod/mini';
import { listFolder, readJson, statOf } from '../../system/files';
import { readFirstRow } from '../../system/json-lines';
import type { Adapter, HarnessProcess, LocatedSession, Locator } from '../adapter';
import { geminiChat, headerSchema } from './chat';

export const adapter: Adapter = { format: geminiChat, createLocator };

const projectsSchema = z.object({ projects: z.record(z.string(), z.string()) });

/** Old chats are looked at this often, in case one has been resumed. */
const RECHECK_EVERY = 2000;

interface Chat {
  path: string;
  id: string;
  modifiedAt: number;
}

function createLocator(process: HarnessProcess): Locator {
  const root = join(process.env.GEMINI_CLI_HOME || process.home, '.gemini');
  const taken = new Map<string, Chat>();
  const passed = new Set<string>();
  let chats: string | undefined;
  let recheckedAt = -Infinity;

  return (now, last) => {
    const folder = (chats ??= findChats(root, process.cwd ?? ''));
    if (folder === undefined) return { sessions: [] };
    if (last || now - recheckedAt >= RECHECK_EVERY) {
      recheckedAt = now;
      passed.clear();
    }
    const names = listFolder(folder).filter((name) => /^session-.*\.jsonl$/.test(name) && !passed.has(name));
    for (const name of names) {
      const path = join(folder, name);
      const modifiedAt = statOf(path)?.mtimeMs ?? 0;
      const ours = taken.has(name) || modifiedAt >= Math.max(process.startedAt, process.rivalSeenAt);
      const id = ours ? (taken.get(name)?.id ?? sessionOf(path)) : undefined;
      if (id !== undefined) taken.set(name, { path, id, modifiedAt });
      else if (!ours) passed.add(name);
    }
    return { sessions: groupChats(folder, [...taken.values()]) };
  };
}

function findChats(root: string, cwd: string): string | undefined {
  const index = readJson(join(root, 'projects.json'), projectsSchema);
  const project = index?.projects[cwd];
  return project && join(root, 'tmp', project, 'chats');
}

/** Undefined until the file's first row has been written. */
function sessionOf(path: string): string | undefined {
  const row = readFirstRow(path);
  const id = headerSchema.safeParse(row).data?.sessionId ?? '';
  return row === undefined ? undefined : /^[\w-]+$/.test(id) ? id : '';
}

/** A session that is resumed can go on in a second file. */
function groupChats(folder: string, chats: Chat[]): LocatedSession[] {
  const ids = new Set(chats.toSorted((a, b) => b.modifiedAt - a.modifiedAt).map(({ id }) => id));
  return [...ids].map((id) => {
    const own = chats.filter((chat) => chat.id === id).map(({ path }) => ({ path }));
    const subagents = (id ? listFolder(join(folder, id)) : [])
      .filter((name) => name.endsWith('.jsonl'))
      .map((name) => ({ path: join(folder, id, name), subagent: basename(name, '.jsonl') }));
    return { id, transcripts: [...own.reverse(), ...subagents] };
  });
}
