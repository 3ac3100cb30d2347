// Claude Code's background jobs. Each has a worker of its own, which outlives the daemon and which the daemon revives.
import { basename } from 'node:path';
import { identityOf, type Identity, isSame } from '../../core/model/identity';
import { stampOf } from '../../system/files';
import { findProcess, reader } from '../../system/processes';
import type { HarnessProcess, Located, Locator } from '../adapter';
import type { Host, HostedSession, Watcher } from '../host';
import { serverIdentity } from '../host-calls';
import { adapter, rootOf } from './adapter';
import { endSession } from './end-session';
import { isFinal, type Job, readRoster, type Roster, rosterPath, stateOf, willWake, workerOf } from './roster';

export const host: Host = { keyOf: rootOf, createWatcher, endSession };

interface Followed {
  worker?: Identity;
  locate?: Locator;
  /** What its worker last said, which stands while it is being revived. */
  located: Located;
}

function createWatcher(server: HarnessProcess): Watcher {
  const root = rootOf(server);
  const identity = serverIdentity(server);
  const where = {
    home: server.home,
    configDir: server.env.CLAUDE_CONFIG_DIR,
    program: reader.executable(identity.pid) ?? undefined,
  };
  let stamp: string | undefined;
  let roster: Roster | null = null;
  let daemon: Identity | null = null;
  let followed = new Map<string, Followed>();

  function follow(id: string, job: Job, now: number): Followed | null {
    const before = followed.get(id);
    const worker = workerOf(job);
    if (!worker)
      return findProcess(daemon) && !isFinal(stateOf(root, id))
        ? { located: before?.located ?? { sessions: [] } }
        : null;
    const locate =
      (isSame(before?.worker, worker) && before?.locate) ||
      adapter.createLocator({ ...server, chain: [worker], cwd: job.cwd, startedAt: job.dispatch.createdAt });
    const located = locate(now, false);
    const sessions = located.sessions.length > 0 ? located.sessions : (before?.located.sessions ?? []);
    return { worker: identityOf(worker), locate, located: { ...located, sessions } };
  }

  function describe(job: string, { sessionId, cwd, dispatch }: Job, { worker, located }: Followed): HostedSession {
    const { id, transcripts } = located.sessions[0] ?? { id: sessionId, transcripts: [] };
    const moved = dispatch.source === 'slash' && dispatch.launch?.fork ? dispatch.launch.sessionId : undefined;
    return {
      id,
      transcripts,
      cwd,
      beganAt: dispatch.createdAt,
      working: located.status?.type !== 'turn-end' || willWake(root, job),
      status: located.status,
      worker,
      marks: [...new Set([sessionId, id])].map((each) => `CLAUDE_CODE_SESSION_ID=${each}`),
      alias: job,
      launchedBy: dispatch.env?.CLAUDE_CODE_LAUNCHED_BY_SESSION_IDS?.split(',').filter(Boolean),
      continues: moved && basename(moved, '.jsonl'),
      ref: { harness: 'claude', session: id, server: identity, where: { ...where, job } },
    };
  }

  return (now) => {
    const latest = stampOf(rosterPath(root));
    if (latest !== stamp) {
      const read = readRoster(root);
      // It may have been caught half written, so what it last said stands.
      if (read) [stamp, roster, daemon] = [latest, read, findDaemon(read)];
    }
    if (!roster) return { sessions: [], failure: { path: rosterPath(root), why: 'it is of an unknown version' } };
    const jobs = Object.entries(roster.workers).flatMap(([id, job]) => {
      const state = follow(id, job, now);
      return state ? { id, job, state } : [];
    });
    followed = new Map(jobs.map(({ id, state }) => [id, state]));
    return { sessions: jobs.map(({ id, job, state }) => describe(id, job, state)) };
  };
}

function findDaemon({ supervisorPid: pid }: Roster): Identity | null {
  return pid > 0 && reader.argv(pid).includes('daemon') ? reader.get(pid) : null;
}
