// What the hosts share in asking a server to end a session.
import { setTimeout as sleep } from 'node:timers/promises';
import { identityOf, type Identity } from '../core/model/identity';
import type { HarnessProcess } from './adapter';

/** How long a server gets to answer one call. A healthy one takes under 100 ms. */
export const CALL_LIMIT = 2000;
const SETTLE_LIMIT = 4000;
const BETWEEN_ROUNDS = 150;

/** The server itself, without its wrappers. */
export function serverIdentity({ chain }: HarnessProcess): Identity {
  return identityOf(chain.at(-1) ?? { pid: 0, start: '' });
}

/**
 * Repeats `round`, which ends what it finds and says whether it found anything, until two in a row find nothing.
 * The end of a subagent or of a background command can begin a new turn a moment later.
 */
export async function settle(round: () => Promise<boolean>): Promise<void> {
  const giveUp = performance.now() + SETTLE_LIMIT;
  for (let quiet = 0; ; await sleep(BETWEEN_ROUNDS)) {
    quiet = (await round()) ? 0 : quiet + 1;
    if (quiet === 2) return;
    if (quiet === 0 && performance.now() > giveUp) throw new Error('its server was asked to end it, but it works on');
  }
}

export function noAnswer(limit = CALL_LIMIT): Error {
  return new Error(`its server did not answer in ${limit / 1000}s`);
}

export function unknownAnswer(call: string): Error {
  return new Error(`its server is of an unknown version: the answer to ${call} is not as expected`);
}
