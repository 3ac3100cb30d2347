// Holds one run's deadline: through sleep, as the user moves it, and inside that of the run around it.
import { changeDeadline, deadlineIn, lifetimeOf, nestDeadline } from '../core/model/deadline';
import { type DeadlineChange, formatDuration } from '../core/model/duration';
import { UserError } from '../core/model/errors';
import type { RunRecord } from '../core/model/record';
import { liveRecords, readRecord } from '../store/records';
import { elapsed, moment } from '../system/clock';
import { attempt } from '../system/files';
import { DeadlineTimer } from './deadline-timer';
import { type HeldRecord, unlessReplaced } from './held-record';
import { say } from './say';
import { send } from './sweep';

/** Tells an inner run's controller to look now, and not at its next wake. A process that does not know it ignores it. */
const OUTER_MOVED = 'SIGURG';

interface Listeners {
  /** Whether the deadline still has anything to do. */
  matters(): boolean;
  onDue(limit: number): void;
  /** Called every other second. */
  onWake(): void;
}

export class DeadlineKeeper {
  private readonly timer = new DeadlineTimer(
    () => this.held.value.deadline?.due ?? Infinity,
    (slept) => unlessReplaced(() => this.wake(slept)),
  );

  constructor(
    private readonly held: HeldRecord,
    private readonly listeners: Listeners,
  ) {}

  start(): void {
    process.off(OUTER_MOVED, this.timer.wake).on(OUTER_MOVED, this.timer.wake);
    this.timer.wake();
  }

  change(change: DeadlineChange): void {
    const { deadline, parent } = this.held.value;
    const nesting = nestingOf(this.held.value);
    if (change.kind === 'extend' && nesting && deadline && !deadline.overslept && deadline.due !== nesting.own?.due)
      throw new UserError(
        `Its deadline is that of the run around it. Extend that: stallwatch ttl ${parent ?? ''} +15m`,
      );
    const own = changeDeadline(deadline, change, moment());
    this.move(nesting ? nestDeadline({ ...nesting, own }, moment()) : { deadline: own });
    this.timer.wake();
  }

  private wake(slept: number): void {
    const { held, listeners } = this;
    if (slept > 0) held.update({ slept: held.value.slept + slept });
    if (listeners.matters()) this.followOuter();
    const { id, deadline, grace } = held.value;
    if (!deadline || !listeners.matters() || elapsed() < deadline.due) return listeners.onWake();
    if (slept === 0 || deadline.overslept) return listeners.onDue(lifetimeOf(held.value, deadline));
    held.update({ deadline: { ...deadlineIn(grace, moment(), deadline.ttl), overslept: true } });
    say(
      `the deadline passed during sleep. The run stops in ${formatDuration(grace)} unless you extend it: stallwatch ttl ${id} +15m`,
    );
  }

  private followOuter(): void {
    const nesting = nestingOf(this.held.value);
    if (nesting && nesting.outerDue !== this.held.value.nesting?.outerDue) this.move(nestDeadline(nesting, moment()));
  }

  private move(changes: Partial<RunRecord>): void {
    const { id } = this.held.value;
    this.held.update(changes);
    for (const { parent, controller } of liveRecords(id))
      if (parent === id && controller) send(controller, OUTER_MOVED);
  }
}

/** With the outer deadline as it is now, or as it was last seen if that cannot be read. */
function nestingOf({ parent, nesting, deadline, grace }: RunRecord): RunRecord['nesting'] {
  const outer = parent === null ? null : attempt(() => readRecord(parent));
  // One that has overslept is giving the user a last chance, as this one does by itself.
  if (outer?.phase !== 'held' || outer.deadline?.overslept) return nesting;
  return { own: deadline, grace, ...nesting, outerDue: outer.deadline?.due ?? null };
}
