import { elapsed, sleepBetween } from '../system/clock';

/** Timers stop during sleep on Linux and overflow at 24.8 days, so no wait is longer than this. */
const LONGEST_WAIT = 2000;
const TIMER_ERROR = 2;

/** Calls `onWake` every other second and at `due()`, telling it how long the machine has just slept. */
export class DeadlineTimer {
  private timer: NodeJS.Timeout | undefined;
  private expected = elapsed();

  constructor(
    private readonly due: () => number,
    private readonly onWake: (slept: number) => void,
  ) {}

  /** Wakes now, as after a change of deadline, and goes on from here. */
  readonly wake = (): void => {
    clearTimeout(this.timer);
    // A timer is good to a millisecond or two, so it is set that much early and the rest is waited out.
    while (this.due() > elapsed() && this.due() - elapsed() < TIMER_ERROR);
    const woke = elapsed();
    this.onWake(sleepBetween(this.expected, woke));
    const now = elapsed();
    const wait =
      this.due() > woke ? Math.max(1, Math.min(LONGEST_WAIT, Math.ceil(this.due() - now - TIMER_ERROR))) : LONGEST_WAIT;
    this.expected = now + wait;
    this.timer = setTimeout(this.wake, wait);
  };
}
