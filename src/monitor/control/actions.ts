// What a client can have done to a run. The monitor only asks: the run's controller acts.
import { setTimeout as sleep } from 'node:timers/promises';
import { findRelayed, findStreamNotes, findStreamSigns } from '../../core/activity/stream';
import { type Limits, LIMITS, STREAM_LIMITS } from '../../core/model/limits';
import { describeNote } from '../../core/present/fact-words';
import { describeUnstopped, nameProcesses } from '../../core/present/wording';
import { changeDeadline, changeRunLimits } from '../../core/model/deadline';
import type { DeadlineChange } from '../../core/model/duration';
import { UserError } from '../../core/model/errors';
import type { Run } from '../../core/model/run';
import { openRequests } from '../../core/activity/signs';
import { Disconnected } from '../../protocol/connection';
import type { Params } from '../../protocol/messages';
import { readRun } from '../../store/history';
import { elapsed, moment } from '../../system/clock';
import { reader } from '../../system/processes';
import { Unanswered } from './controller-line';
import { findSparer } from '../server/leftovers';
import { recordProcess } from '../server/enlist';
import type { Monitor } from '../server/monitor';
import type { Target } from '../server/targets';
import type { LiveRun } from '../server/live-run';

const POLL = 10;
const CONTROLLER_PATIENCE = 20_000;
/** A stop that is not verified this long after its grace is not going to be. */
const VERIFY_PATIENCE = 20_000;

export async function stopRun(monitor: Monitor, target: Target, when: Params<'stop'>['when']): Promise<Run> {
  if (target.kind === 'closed') return closedRun(target.id);
  if (when === 'after-turn') checkTurnsKnown(target);
  const run = runOf(monitor, target, when !== 'after-turn');
  const { sweeps } = run.record;
  const askedAt = elapsed();
  const isDone = () => {
    const { end, stopping, members, phase, unstopped } = run.record;
    if (unstopped.length > 0 && run.record.sweeps > sweeps) return true;
    const nothingLeft = !(phase === 'held' ? members : run.observer.members).some((member) => !member.shared);
    return end !== null && !stopping && (nothingLeft || run.record.sweeps > sweeps);
  };
  for (let orderedAt = -Infinity; !isDone(); await sleep(run.record.afterTurn === null ? POLL : 10 * POLL)) {
    const { stopping, afterTurn, end } = run.record;
    if (stopping && elapsed() > Math.max(stopping.due, askedAt) + VERIFY_PATIENCE + reader.interval * 10) {
      throw new UserError(`The stop of ${run.record.name} could not be verified: its processes cannot be listed.`);
    }
    const waits = when === 'after-turn' && !end;
    if (waits && run.cancelledAt > askedAt) return run.view(monitor.settings, moment());
    const underWay = stopping ? when !== 'now' || stopping.due <= elapsed() : waits && afterTurn !== null;
    if (underWay || elapsed() - orderedAt < 10 * POLL || !(await reachController(monitor, run, isDone))) continue;
    orderedAt = elapsed();
    const stop = { kind: 'stop', reason: 'stopped', limit: null, now: when === 'now' } as const;
    // A controller that dies with the order is replaced, and the order given again.
    await run.line.order(waits ? { kind: 'stop-after-turn' } : stop).catch((error: unknown) => {
      if (!(error instanceof Disconnected || error instanceof Unanswered)) throw error;
    });
  }
  await monitor.catchUp();
  if (run.record.unstopped.length > 0 && run.record.sweeps > sweeps) {
    const again = run.record.end ? '' : ' It will be asked again.';
    throw new UserError(`Could not stop ${run.record.name}: ${describeUnstopped(run.record.unstopped)}.${again}`);
  }
  if (run.leftovers.length > 0) throw new UserError(`Could not stop ${nameProcesses(run.leftovers)}.`);
  return run.view(monitor.settings, moment());
}

export async function cancelStop(monitor: Monitor, target: Target): Promise<Run> {
  const run = target.kind === 'run' && target.run.record.afterTurn !== null ? target.run : null;
  if (!run || run.record.cause)
    throw new UserError(run ? 'It is too late: the stop has begun.' : 'No stop is pending.');
  await reachController(monitor, run, () => run.isOver);
  run.cancelledAt = elapsed();
  await run.line.order({ kind: 'cancel-stop' });
  await monitor.catchUp();
  return run.view(monitor.settings, moment());
}

function checkTurnsKnown(target: Target): void {
  if (
    target.kind === 'loop' ||
    (target.kind === 'run' && (target.run.record.end || target.run.dossier.signs.transcript === 'read'))
  )
    return;
  throw new UserError(
    "--after-turn cannot be measured: no transcript tells when this run's turn ends. Nothing was stopped.",
  );
}

export async function changeTtl(monitor: Monitor, target: Target, change: DeadlineChange): Promise<Run> {
  if (target.kind === 'closed') throw new UserError(`${closedRun(target.id).name} has already ended.`);
  // A change that cannot be made must not leave the process adopted.
  const current = target.kind === 'run' ? target.run.record.deadline : null;
  if (!changeDeadline(current, change, moment()) && target.kind === 'process')
    throw new UserError('The process has no deadline to remove.');
  const run = runOf(monitor, target);
  if (change.kind !== 'off' || current) {
    if (!(await reachController(monitor, run, () => run.isOver)))
      throw new UserError(`${run.record.name} has already ended.`);
    await run.line.order({ kind: 'ttl', change });
  }
  await monitor.catchUp();
  return run.view(monitor.settings, moment());
}

export async function changeLimits(monitor: Monitor, target: Target, { ttl, ...changes }: Limits): Promise<Run> {
  if (target.kind === 'closed') throw new UserError(`${closedRun(target.id).name} has already ended.`);
  const { limits, relay } = target.kind === 'run' ? target.run.record : { limits: {}, relay: false };
  const needsRelay = STREAM_LIMITS.find((name) => changes[name]);
  if (needsRelay && !relay)
    throw new UserError(`${LIMITS[needsRelay].flag} needs the relay. Start the run with --relay.`);
  // A change that cannot be made must not leave the process adopted.
  changeRunLimits({ limits }, changes);
  const run = runOf(monitor, target);
  if (!(await reachController(monitor, run, () => run.isOver)))
    throw new UserError(`${run.record.name} has already ended.`);
  if (Object.keys(changes).length > 0) await run.line.order({ kind: 'limits', changes });
  if (ttl !== undefined)
    await run.line.order({ kind: 'ttl', change: ttl > 0 ? { kind: 'set', ms: ttl } : { kind: 'off' } });
  await monitor.catchUp();
  return run.view(monitor.settings, moment());
}

export async function retryRequest(monitor: Monitor, target: Target): Promise<Run> {
  if (target.kind === 'closed' || (target.kind === 'run' && target.run.record.cause))
    throw new UserError('The run has ended, or is being stopped.');
  if (target.kind !== 'run' || !target.run.record.relay)
    throw new UserError('A retry needs the relay. Start the run with --relay.');
  const { run } = target;
  const { activity, stream } = run.dossier;
  if (openRequests(activity).length === 0) throw new UserError(`${run.record.name} has no model request open.`);
  await reachController(monitor, run, () => run.isOver);
  // A look that is under way may have begun before the request did.
  await monitor.lookNow();
  if (!findStreamSigns(stream, activity)) await monitor.lookNow();
  const port = findRelayed(stream, activity)?.carriers[0]?.port;
  if (port === undefined || !(await run.send({ kind: 'reset', port, limit: null }))) {
    const notes = findStreamNotes(stream, activity, true).map(describeNote);
    throw new UserError(`No connection through the relay carries the request. ${notes.join(' ')}`.trim());
  }
  return run.view(monitor.settings, moment());
}

export function closedRun(id: string): Run {
  const run = readRun(id);
  if (!run) throw new UserError(`Run ${id} has been deleted.`);
  return run;
}

/** A process that is `stopped` and is some run's tool or leftover is only cleaned up, and becomes no run to show. */
function runOf(monitor: Monitor, target: Exclude<Target, { kind: 'closed' }>, stopped = false): LiveRun {
  if (target.kind === 'run') {
    const { ref, cannotEnd } = target.run.placed?.find(({ session }) => session.cannotEnd)?.session ?? {};
    if (!ref || !cannotEnd) return target.run;
    const unstopped = { harness: ref.harness, session: ref.session, server: ref.server.pid, why: cannotEnd };
    throw new UserError(`Nothing was done to ${target.run.record.name}: ${describeUnstopped([unstopped])}.`);
  }
  if (target.kind === 'loop') {
    const { name, joinedTo } = target.file;
    throw new UserError(
      `${name} is a loop's trace, and has no process.${joinedTo ? ` Run ${joinedTo} works in its folder.` : ''}`,
    );
  }
  const { info } = target;
  const harness = monitor.runs.discovery.candidates.get(info.pid)?.harness.name ?? 'other';
  const record = recordProcess(info, harness, moment());
  const lister = [...monitor.runs.live.values()].find(({ observer }) => observer.lists(info))?.record.id;
  const owner = monitor.runs.ownerOf(info.pid) ?? null;
  const leftBy = stopped && harness === 'other' ? (owner ?? lister ?? findSparer(info, record.startedAt)) : undefined;
  const run = monitor.runs.enlist({ ...record, origin: leftBy ? 'cleanup' : 'adopted', parent: leftBy ?? owner });
  monitor.round(true);
  return run;
}

/** Gives the run a controller that is running and connected, unless `needless` comes true first. */
async function reachController(monitor: Monitor, run: LiveRun, needless: () => boolean): Promise<boolean> {
  for (const giveUp = elapsed() + CONTROLLER_PATIENCE; !needless(); await sleep(POLL)) {
    if (run.record.phase !== 'held') run.hold(moment());
    run.line.ensure(run.record, true);
    if (run.line.isConnected(run.record) && !run.line.replacing) return monitor.placeSessions(run).then(() => true);
    if (elapsed() > giveUp)
      throw new UserError(
        `No controller could be started for ${run.record.name}. ${monitor.problems.list().join(' ')}`.trim(),
      );
  }
  return false;
}
