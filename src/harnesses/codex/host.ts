// Codex's app server: the daemon that terminals share, or an editor's own. It holds each loaded thread's rollout open.
import { join, resolve } from 'node:path';
import { stampOf, statOf } from '../../system/files';
import { reader } from '../../system/processes';
import type { HarnessProcess } from '../adapter';
import type { Host, HostedSession, Watcher } from '../host';
import { serverIdentity } from '../host-calls';
import { endSession, findClients, UNREACHABLE } from './end-session';
import { type LastTurn, readLastTurn } from './last-turn';
import { followRollouts, isRollout, type Rollout } from './open-rollouts';

export const host: Host = { createWatcher, worksAlone, findClients, endSession };

const LOCKS = 'thread-writer-locks';

/** A thread's lock is taken as it begins, and its rollout opened only at the first prompt. */
function worksAlone({ chain }: HarnessProcess): boolean {
  return chain.some(({ pid }) => reader.openFiles(pid).some((path) => path.includes(LOCKS) || isRollout(path)));
}

function createWatcher(server: HarnessProcess): Watcher {
  const home = resolve(server.cwd ?? '/', server.env.CODEX_HOME || join(server.home, '.codex'));
  const identity = serverIdentity(server);
  const socket = socketOf(reader.argv(identity.pid), home, server.cwd);
  const listRollouts = followRollouts(server);
  let known = new Map<string, Thread>();

  function look(rollout: Rollout, now: number): Thread {
    const before = known.get(rollout.id);
    const stamp = stampOf(rollout.path);
    if (before?.stamp === stamp) return before;
    const beganAt = before?.beganAt ?? Math.floor(statOf(join(home, LOCKS, `${rollout.id}.lock`))?.mtimeMs ?? now);
    const turn = readLastTurn(rollout.path, server.startedAt);
    return { ...rollout, stamp, beganAt, open: turn.open, cwd: turn.cwd ?? before?.cwd ?? rollout.cwd };
  }

  return (now) => {
    known = new Map(listRollouts().map((rollout) => [rollout.id, look(rollout, now)]));
    const threads = [...known.values()];
    const sessions = threads
      .filter((thread) => mainOf(thread, known) === thread)
      .map((main): HostedSession => {
        const subagents = threads.filter((thread) => thread !== main && mainOf(thread, known) === main);
        return {
          id: main.id,
          transcripts: [{ path: main.path }, ...subagents.map(({ path, id }) => ({ path, subagent: id }))],
          cwd: main.cwd ?? server.cwd ?? '',
          beganAt: main.beganAt,
          working: main.open || subagents.some(({ open }) => open),
          marks: [main, ...subagents].map(({ id }) => `CODEX_THREAD_ID=${id}`),
          cannotEnd: socket ? undefined : UNREACHABLE,
          ref: { harness: 'codex', session: main.id, server: identity, where: socket ? { socket } : {} },
        };
      });
    return { sessions };
  };
}

interface Thread extends Rollout, LastTurn {
  stamp: string;
  beganAt: number;
}

/** A subagent whose parent is not loaded stands for itself, since here its neighbours are other people's work. */
function mainOf(thread: Thread, threads: Map<string, Thread>, depth = 0): Thread {
  if (thread.parent === null || depth > threads.size) return thread;
  const above = threads.get(thread.parent) ?? threads.get(thread.session ?? '');
  return above && above !== thread ? mainOf(above, threads, depth + 1) : thread;
}

function socketOf(argv: string[], home: string, cwd: string | null): string | undefined {
  const path = argv.map((arg) => /^(?:--listen=)?unix:\/\/(.*)$/s.exec(arg)?.[1]).find((each) => each !== undefined);
  if (path === undefined) return undefined;
  return path ? resolve(cwd ?? '/', path) : join(home, 'app-server-control', 'app-server-control.sock');
}
