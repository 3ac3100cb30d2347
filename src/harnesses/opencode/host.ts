// opencode's servers: `serve` in both versions, and opencode 2's service. Their sessions are in the one shared database.
import { basename, join } from 'node:path';
import * as z from 'zod/mini';
import { statOf } from '../../system/files';
import { reader } from '../../system/processes';
import type { HarnessProcess } from '../adapter';
import type { Host, HostedSession, Watcher } from '../host';
import { serverIdentity } from '../host-calls';
import { databaseOf, dataFolderOf, runtimeOf, StandingQuery } from './database';
import { endSession } from './end-session';
import { type LoggedProcess, ServerLog } from './server-log';
import { sessionSchema, type SessionRow, TOUCHED_SINCE } from './session-states';

export const host: Host = { createWatcher, worksAlone, endSession };

/** A client of opencode 2 never opens the database. */
function worksAlone(process: HarnessProcess): boolean {
  const name = basename(databaseOf(process));
  return process.chain.some(({ pid }) => reader.openFiles(pid).some((path) => basename(path) === name));
}

function createWatcher(server: HarnessProcess): Watcher {
  const path = databaseOf(server);
  const identity = serverIdentity(server);
  const argv = reader.argv(identity.pid);
  const state = server.env.XDG_STATE_HOME || join(server.home, '.local', 'state');
  const service = argv.includes('--service') ? join(state, 'opencode', 'service.json') : undefined;
  const where = { database: path, service, program: runtimeOf(server) };
  const onlyVersion2 = argv.includes('--service') || argv.includes('--stdio');
  const log = new ServerLog(join(dataFolderOf(server), 'log', 'opencode.log'), server.startedAt);
  const query = new StandingQuery(path, (table) => [[TOUCHED_SINCE[table], Math.floor(server.startedAt)]], server);
  const beganAt = new Map<string, number>();
  let rows: SessionRow[] = [];

  function describe(main: SessionRow, unsure: boolean): HostedSession {
    const { id, version, directory: cwd, time_created: created } = main;
    const family = [main];
    for (const above of family) family.push(...rows.filter((row) => row.parent_id === above.id));
    const began = beganAt.get(id) ?? (created >= server.startedAt ? created : main.prompted);
    beganAt.set(id, began);
    return {
      id,
      transcripts: [{ path }],
      cwd,
      beganAt: began,
      working: family.some(({ working }) => working > 0),
      marks: version === 2 ? family.map((each) => `OPENCODE_SESSION_ID=${each.id}`) : [],
      unsure,
      ref: { harness: 'opencode', session: id, server: identity, where: { ...where, cwd, version: `${version}` } },
    };
  }

  return () => {
    const answer = statOf(path) && query.poll();
    if (answer) rows = answer.rows.flatMap((row) => z.safeParse(sessionSchema, row).data ?? []);
    const logged = log.poll().filter(({ version }) => version === 2 || !onlyVersion2);
    const isHere = (row: SessionRow) =>
      logged.length > 0 ? logged.some((each) => names(each, row)) : row.version === 2 || !onlyVersion2;
    const mains = log.behind ? [] : rows.filter((row) => row.parent_id === null && isHere(row));
    return {
      sessions: mains.map((main) => describe(main, main.version === 2 || logged.length !== 1)),
      pending: query.pending || log.behind,
      failure: query.failure === null ? undefined : { path, why: query.failure },
    };
  };
}

function names({ version, sessions, folders }: LoggedProcess, row: SessionRow): boolean {
  return version === row.version && (version === 1 ? sessions.has(row.id) : folders.has(row.directory));
}
