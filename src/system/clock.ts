import { uptime } from 'node:os';
import type { Moment } from '../core/model/deadline';

let slept = 0;
let skew = 0;

/** Ms since boot. It counts sleep, ignores changes to the system clock, and agrees between processes. */
export function elapsed(): number {
  const monotonic = Number(process.hrtime.bigint()) / 1e6;
  // Linux's monotonic clock stops during sleep. Uptime does not, but is cut to 10 ms, so their largest difference is kept.
  // Reading it is slow, and needless unless the system clock has moved against the monotonic one.
  if (process.platform === 'linux' && Math.abs(Date.now() - monotonic - skew) > 5) {
    skew = Date.now() - monotonic;
    slept = Math.max(slept, uptime() * 1000 - monotonic - 1);
  }
  return monotonic + slept;
}

export function moment(): Moment {
  return { wall: Date.now(), elapsed: elapsed() };
}

/** A timer this late means that the machine slept, or that we were suspended. */
const SLEEP_GAP = 2000;

/** How long we slept, given when a timer was due and when it came. */
export function sleepBetween(due: number, came: number): number {
  return came - due >= SLEEP_GAP ? Math.round(came - due) : 0;
}
