// `run --detach`: the plan is made here, in the caller's process, and carried out by a controller with no terminal.
import { openSync } from 'node:fs';
import { messageOf, UserError } from '../core/model/errors';
import { LAUNCH_COMMAND, startHelper, thisProgram } from '../protocol/helpers';
import { readConfig } from '../store/config';
import { HOME, makeFolder, makeHome, runFile, runFolder } from '../store/paths';
import type { StartFailure } from './harness-process';
import type { Plan } from './plan';

/** Returns once the harness is running, or with why it is not. */
export async function detach(plan: Plan): Promise<StartFailure | null> {
  const { id } = plan.record;
  let log: number;
  try {
    makeHome();
    makeFolder(runFolder(id));
    log = openSync(runFile(id, 'log'), 'a', 0o600);
  } catch (error) {
    throw new UserError(`--detach needs a log in ${HOME}, which cannot be written: ${messageOf(error)}`);
  }
  const controller = startHelper(thisProgram(), [LAUNCH_COMMAND], ['ignore', log, log, 'ipc']);
  const logMaxBytes = readConfig().settings.logMaxMegabytes * 2 ** 20;
  controller.send({ ...plan, record: { ...plan.record, logMaxBytes } });
  return new Promise((resolve, reject) => {
    controller.once('message', ({ failure }: { failure: StartFailure | null }) => resolve(failure));
    controller.once('disconnect', () =>
      reject(new UserError(`The controller ended at once. See ${runFile(id, 'log')}.`)),
    );
  });
}
