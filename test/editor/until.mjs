import { setTimeout as sleep } from 'node:timers/promises';

/** Waits for `check` to give something truthy without throwing, and returns that. */
export async function until(check, timeout = 30_000) {
  for (const giveUp = Date.now() + timeout; ; await sleep(50)) {
    let failure;
    try {
      const value = await check();
      if (value) return value;
    } catch (error) {
      failure = error;
    }
    if (Date.now() > giveUp) throw failure ?? new Error(`Gave up waiting for ${check}`);
  }
}
