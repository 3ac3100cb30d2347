// `run --detach`: the plan is made here, in the caller's process, and carried out by a controller with no terminal.
import { openSync } from 'node:fs';
import { messageOf, UserError } from '../core/model/errors';
import { LAUNCH_COMMAND, startHelper, tell, thisProgram } from '../protocol/helpers';
import { readConfig } from '../store/config';
import { HOME, makeFolder, makeHome, runFile, runFolder } from '../store/paths';
import { inheritedDescriptors } from '../system/descriptors';
import type { StartFailure } from './harness-process';
import { startLogWriter } from './log-writer';
import type { Plan } from './plan';
import { say } from './say';

/** Returns once the harness is running, or with why it is not. */
export async function detach(plan: Plan): Promise<StartFailure | null> {
  const { id } = plan.record;
  // Higher ones are mostly what a terminal or an editor has leaked.
  const dropped = inheritedDescriptors().filter((fd) => fd < 10);
  if (dropped.length > 0) say(`a detached run gets none of your descriptors, so not ${dropped.join(', ')}.`);
  let log: number;
  try {
    makeHome();
    makeFolder(runFolder(id));
    log = openSync(runFile(id, 'log'), 'a', 0o600);
  } catch (error) {
    throw new UserError(`--detach needs a log in ${HOME}, which cannot be written: ${messageOf(error)}`);
  }
  const cap = readConfig().settings.logMaxMegabytes * 2 ** 20;
  const pipe = startLogWriter(id, cap);
  const controller = startHelper(thisProgram(), [LAUNCH_COMMAND], { talks: true, output: pipe ?? log });
  const record = { ...plan.record, logMaxBytes: pipe === null ? cap : 0 };
  const started = await tell<{ failure: StartFailure | null }>(controller, { ...plan, record });
  if (!started) throw new UserError(`The controller ended at once. See ${runFile(id, 'log')}.`);
  return started.failure;
}
