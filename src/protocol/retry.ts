// Trying again, with longer and longer pauses.
import { setTimeout as sleep } from 'node:timers/promises';

/** In ms. Each pause is `factor` times the last, or twice. */
export interface Pacing {
  first: number;
  longest: number;
  factor?: number;
}

export const AGAIN = Symbol('again');

export class Backoff {
  /** How many pauses there have been since the last success. */
  failures = 0;

  constructor(private readonly pacing: Pacing) {}

  next(): number {
    const { first, longest, factor = 2 } = this.pacing;
    return Math.min(longest, first * factor ** this.failures++);
  }

  reset(): void {
    this.failures = 0;
  }
}

/** Calls `attempt` until it throws, or gives anything but `AGAIN`. */
export async function retry<T>(pacing: Pacing, attempt: (backoff: Backoff) => Promise<T | typeof AGAIN>): Promise<T> {
  for (const backoff = new Backoff(pacing); ; await sleep(backoff.next())) {
    const result = await attempt(backoff);
    if (result !== AGAIN) return result;
  }
}
