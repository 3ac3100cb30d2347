import { setTimeout as sleep } from 'node:timers/promises';

/** Waits for a condition and gives its value. `what` is for the failure. */
export async function until(condition, what = condition.toString(), patience = 40_000) {
  for (const giveUp = Date.now() + patience; Date.now() < giveUp; await sleep(40)) {
    const value = await condition();
    if (value) return value;
  }
  throw new Error(`Gave up waiting for ${typeof what === 'function' ? what() : what}`);
}
