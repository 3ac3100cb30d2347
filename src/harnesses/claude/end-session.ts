// Ends one background job by `claude stop`, since the daemon revives a worker that is merely signalled.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod/mini';
import { readJson, statOf } from '../../system/files';
import { findProcess } from '../../system/processes';
import type { SessionRef } from '../../core/model/hosted';
import { noAnswer } from '../host-calls';
import { rootOf } from './adapter';
import { isFinal, readRoster, stateOf, workerOf } from './roster';

/** `claude stop` waits 5 s for a frozen daemon, and then does without it. */
const STOP_LIMIT = 8000;
/** A frozen worker is killed after 6 s. */
const EXIT_LIMIT = 8000;

const lockSchema = z.object({ launchTarget: z.string() });

export async function endSession({
  where: { home = '', configDir, program, job: id = '' },
}: SessionRef): Promise<void> {
  const env = { HOME: home, USERPROFILE: home, CLAUDE_CONFIG_DIR: configDir };
  const root = rootOf({ env, home });
  const findWorker = () => {
    const job = readRoster(root)?.workers[id];
    return job ? workerOf(job) : null;
  };
  const isUnlisted = () => {
    const roster = readRoster(root);
    return roster !== null && !(id in roster.workers);
  };
  const worker = findWorker();
  // Even with neither worker nor daemon, a job on the roster is stopped, or the next daemon would revive it.
  if (!worker && (isUnlisted() || stateOf(root, id) === 'stopped')) return;

  // An update may have removed the program that the session began with.
  const programs = [program, readJson(join(root, 'daemon.lock'), lockSchema)?.launchTarget];
  await runStop(programs.find((path) => path && statOf(path)) ?? 'claude', id, env);
  const giveUp = performance.now() + EXIT_LIMIT;
  while (findProcess(worker) || findWorker() || !(isUnlisted() || isFinal(stateOf(root, id)))) {
    if (performance.now() > giveUp) throw new Error('`claude stop` succeeded, but the session has not ended');
    await sleep(50);
  }
}

function runStop(program: string, id: string, own: NodeJS.ProcessEnv & { HOME: string }): Promise<void> {
  const { PATH, SystemRoot } = process.env;
  const env = { PATH, SystemRoot, ...own, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1', DISABLE_AUTOUPDATER: '1' };
  const options = { env, cwd: own.HOME, timeout: STOP_LIMIT, killSignal: 'SIGKILL', windowsHide: true } as const;
  return new Promise((resolve, reject) => {
    execFile(program, ['stop', id], options, (error, stdout, stderr) => {
      if (!error) return resolve();
      const said = (stderr.trim() || stdout.trim() || error.message).split('\n', 1).join().slice(0, 200);
      reject(error.killed ? noAnswer(STOP_LIMIT) : new Error(`\`claude stop\` failed: ${said}`));
    }).stdin?.end();
  });
}
