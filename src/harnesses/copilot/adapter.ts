// Copilot CLI: each session has a folder, in which the process that works in it leaves a file named for its pid.
import { basename, dirname, join } from 'node:path';
import type { Event } from '../../core/model/events';
import { listFolder, stampOf, statOf } from '../../system/files';
import { reader } from '../../system/processes';
import type { Adapter, HarnessProcess, Locator } from '../adapter';
import { copilotEvents } from './events';

export const adapter: Adapter = { format: copilotEvents, createLocator };

const HOLD = /[/\\]session-state[/\\][^/\\]+[/\\]inuse\.\d+\.hold$/;
/** Every session's folder is looked into this often, in case one has been resumed. */
const SEARCH_EVERY = 5000;

function createLocator(process: HarnessProcess): Locator {
  const root = join(process.env.COPILOT_HOME || join(process.home, '.copilot'), 'session-state');
  let folders: string[] = [];
  let holds = false;
  let searched = { at: -Infinity, stamp: '' };
  const inodes = new Map<string, number>();
  let status: Event | undefined;

  function findFolders(now: number): string[] {
    const held = process.chain.flatMap(({ pid }) => reader.openFiles(pid)).filter((path) => HOLD.test(path));
    holds ||= held.length > 0;
    if (holds) return [...new Set(held.map((path) => dirname(path)))];
    // Where it holds nothing open, or open files cannot be read, its locks have to be searched for.
    const stamp = stampOf(root);
    if (stamp === searched.stamp && now - searched.at < SEARCH_EVERY) return folders;
    searched = { at: now, stamp };
    return listFolder(root)
      .map((id) => join(root, id))
      .filter((folder) => isLockedBy(process, folder));
  }

  return (now) => {
    const found = findFolders(now);
    // It lets go as it exits, which can be before its first rows have been seen.
    if (found.length > 0) folders = found;
    const sessions = folders.flatMap((folder) => {
      const path = join(folder, 'events.jsonl');
      const stats = statOf(path);
      if (!stats) return [];
      // Esc before an answer has begun takes the prompt back: the file is written anew without it, and no row says so.
      const rewritten = (inodes.get(path) ?? stats.ino) !== stats.ino;
      if (rewritten) status = { type: 'turn-end', at: Math.round(stats.birthtimeMs || stats.mtimeMs) };
      inodes.set(path, stats.ino);
      return { id: basename(folder), path, modifiedAt: stats.mtimeMs };
    });
    sessions.sort((a, b) => b.modifiedAt - a.modifiedAt);
    return { sessions: sessions.map(({ id, path }) => ({ id, transcripts: [{ path }] })), status };
  };
}

/** A lock can outlive its process, whose pid is then given out again. */
function isLockedBy({ chain, startedAt }: HarnessProcess, folder: string): boolean {
  return chain.some(({ pid }) => (statOf(join(folder, `inuse.${pid}.lock`))?.mtimeMs ?? 0) >= startedAt - 1000);
}
