// pi: its sessions lie in a folder for each project, and are matched to a process by folder and time.
import { readlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import * as z from 'zod/mini';
import { attempt, listFolder, readJson, statOf } from '../../system/files';
import { readFirstRow } from '../../system/json-lines';
import type { Adapter, HarnessProcess, Locator } from '../adapter';
import { headerSchema, piSession } from './session';

export const adapter: Adapter = { format: piSession, createLocator };

const settingsSchema = z.object({ sessionDir: z.string() });

/** Old sessions are looked at this often, in case one has been resumed. */
const RECHECK_EVERY = 2000;

interface SessionFile {
  path: string;
  id: string;
  modifiedAt: number;
}

function createLocator(process: HarnessProcess): Locator {
  const folder = findFolder(process);
  const headless = isPrinting(process);
  const taken = new Map<string, SessionFile>();
  const passed = new Set<string>();
  let recheckedAt = -Infinity;

  function findNew(): SessionFile[] {
    const paths = listFolder(folder).flatMap((name) => (name.endsWith('.jsonl') ? join(folder, name) : []));
    return paths.flatMap((path) => {
      if (taken.has(path) || passed.has(path)) return [];
      const modifiedAt = statOf(path)?.mtimeMs ?? 0;
      if (modifiedAt >= Math.max(process.startedAt, process.rivalSeenAt)) {
        const header = headerSchema.safeParse(readFirstRow(path)).data;
        if (!header) return [];
        // Projects can share the folder.
        if (header.cwd === process.cwd) return { path, id: header.id, modifiedAt };
      }
      passed.add(path);
      return [];
    });
  }

  return (now, last) => {
    if (last || now - recheckedAt >= RECHECK_EVERY) {
      recheckedAt = now;
      passed.clear();
    }
    for (const file of taken.values()) file.modifiedAt = statOf(file.path)?.mtimeMs ?? 0;
    for (const file of findNew().sort((a, b) => a.modifiedAt - b.modifiedAt)) {
      // Once it has gone, a further session is that of the next pi in this folder.
      if (!last || taken.size === 0) taken.set(file.path, file);
    }
    const latestFirst = [...taken.values()].sort((a, b) => b.modifiedAt - a.modifiedAt);
    return { sessions: latestFirst.map(({ id, path }) => ({ id, transcripts: [{ path }] })), headless };
  };
}

function findFolder({ env, home, cwd }: HarnessProcess): string {
  const project = cwd ?? '';
  const expand = (path: string) =>
    resolve(
      project,
      path.replace(/^~(?=$|[/\\])/, () => home),
    );
  const root = expand(env.PI_CODING_AGENT_DIR || '~/.pi/agent');
  const setIn = (folder: string) => readJson(join(folder, 'settings.json'), settingsSchema)?.sessionDir;
  const chosen = env.PI_CODING_AGENT_SESSION_DIR || setIn(join(project, '.pi')) || setIn(root);
  const usual = `--${project.replace(/^[/\\]/, '').replace(/[/\\:]/g, '-')}--`;
  return chosen ? expand(chosen) : join(root, 'sessions', usual);
}

/** pi takes one prompt and exits if its input or output is no terminal, unless it serves a program through both. */
function isPrinting({ chain }: HarnessProcess): boolean {
  const ends = [0, 1].map((fd) => attempt(() => readlinkSync(`/proc/${chain[0]?.pid}/fd/${fd}`)));
  const both = (kind: RegExp) => ends.every((end) => end === null || kind.test(end));
  return !both(/^\/dev\/(pts|tty|console)/) && !both(/^(pipe|socket):/);
}
