import { elapsed, sleepBetween } from '../system/clock';

/** Timers stop during sleep on Linux and overflow at 24.8 days, so no wait is longer than this. */
const TICK = 2000;
const TIMER_ERROR = 2;

/** Calls `onTick` every other second and at `due()`, telling it how long the machine has just slept. */
export class DeadlineTimer {
  private timer: NodeJS.Timeout | undefined;
  private expected = elapsed();

  constructor(
    private readonly due: () => number,
    private readonly onTick: (slept: number) => void,
  ) {}

  /** Ticks now, as after a change of deadline, and goes on from here. */
  readonly tick = (): void => {
    clearTimeout(this.timer);
    // A timer is good to a millisecond or two, so it is set that much early and the rest is waited out.
    while (this.due() > elapsed() && this.due() - elapsed() < TIMER_ERROR);
    const ticked = elapsed();
    this.onTick(sleepBetween(this.expected, ticked));
    const now = elapsed();
    const wait = this.due() > ticked ? Math.max(1, Math.min(TICK, Math.ceil(this.due() - now - TIMER_ERROR))) : TICK;
    this.expected = now + wait;
    this.timer = setTimeout(this.tick, wait);
  };
}
