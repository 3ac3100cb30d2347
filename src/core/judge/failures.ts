// What a run's ending says of its failures.
import { type Activity, noteFailure } from '../activity/activity';
import type { Event } from '../model/events';
import { kindOfStatus } from '../model/failure';
import type { RunRecord } from '../model/record';
import type { Happening } from './observation';

/** A shell adds this to the number of a fatal signal. */
const SIGNALLED = 128;

/** An error that our own stop brought about only ends its turn. */
export function excuseFailures(happening: Happening, { cause }: RunRecord): Happening {
  if (happening.type !== 'events' || !cause || cause.reason === 'exited' || cause.reason === 'lost') return happening;
  const excuse = (event: Event): Event =>
    event.type === 'failure' && event.at >= cause.at ? { type: 'turn-end', at: event.at, thread: event.thread } : event;
  return { ...happening, events: happening.events.map(excuse) };
}

/** A request that was never answered has failed if the harness then exits with the low byte of an HTTP status, or drops the turn and exits with an error. */
export function readExitCode(activity: Activity, { cause, end }: RunRecord): void {
  const { failure, lastExitTells: asked, lastAnswer, lastTurnEnd, startedAt } = activity;
  if (cause?.reason !== 'exited' || !end?.exitCode || failure || asked < Math.max(startedAt, lastAnswer)) return;
  const status = end.exitCode + 256;
  const known = { resetsAt: null, at: end.at };
  if (status >= 400 && status <= 510 && !end.signal)
    noteFailure(activity, { kind: kindOfStatus(status), status, ...known });
  else if (end.exitCode < SIGNALLED && lastTurnEnd === asked)
    noteFailure(activity, { kind: 'other', status: null, ...known });
}
