// `run` returns when its top process has ended, and gives what remains of the run to a controller in the background.
import { identityOf } from '../core/model/identity';
import { ATTACH_COMMAND, type Handover, startHelper, tell, thisProgram } from '../protocol/helpers';
import { AGAIN, retry } from '../protocol/retry';
import { attempt } from '../system/files';
import { reader, self } from '../system/processes';
import type { Controller } from './controller';
import { Replaced } from './held-record';
import { say } from './say';

const TRIES = 4;

/** Returns once another controller holds the run, or else when nothing of it remains. */
export async function handOver(controller: Controller): Promise<void> {
  const { held } = controller;
  const handed = await retry({ first: 50, longest: 400 }, async ({ failures }) => {
    const helper = attempt(() => startHelper(thisProgram(), [ATTACH_COMMAND, held.value.id], { talks: true }));
    const info = attempt(() => (helper?.pid === undefined ? null : reader.get(helper.pid)));
    // The record names it at once, so that the monitor never finds the run without a controller and starts a rival.
    const next = { controller: identityOf(info ?? self()) };
    if (failures === 0) await controller.release(next.controller);
    else held.update(next);
    if (helper && (await tell(helper, { record: held.value, secrets: held.secrets } satisfies Handover))) return true;
    return failures + 1 < TRIES && AGAIN;
  }).catch((error: unknown) => {
    if (error instanceof Replaced) return true;
    throw error;
  });
  if (handed) return;
  say('no controller could be started in the background, so this one stays for what remains of the run.');
  await (await import('./attach')).attach(held.value.id, { record: held.value, secrets: held.secrets });
}
