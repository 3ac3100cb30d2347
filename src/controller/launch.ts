// A controller that starts its run. It returns when the top process has ended and `--finally` has run.
import { writeFileSync } from 'node:fs';
import { constants, devNull } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { EXIT, exitCodeFor } from '../core/model/ending';
import { judgedLimits } from '../core/model/limits';
import { identityOf } from '../core/model/identity';
import { isLimitReason, type RunRecord } from '../core/model/record';
import { describeCause, describeUnstopped, nameProcesses } from '../core/present/wording';
import { ATTACH_COMMAND, startHelper, thisProgram } from '../protocol/helpers';
import { ensureMonitor } from '../protocol/start-monitor';
import { runFile } from '../store/paths';
import { readRecord } from '../store/records';
import { attempt } from '../system/files';
import type { Environment } from '../system/process-reader';
import { findProcess, reader, self } from '../system/processes';
import { Controller, type Exit } from './controller';
import { runFinally } from './finally';
import { inheritedDescriptors, startHarness, type StartFailure } from './harness-process';
import { HeldRecord, Replaced } from './held-record';
import type { Plan } from './plan';
import { send } from './sweep';
import { resetTerminal, say } from './terminal';

/** A run that is over sooner than this never loads the client. The monitor finds it by its files. */
const CONNECT_AFTER = 50;
/** Limits are judged by the monitor, so a run that has some gives it this long to be there from the start. */
const MONITOR_PATIENCE = 2000;

/** Gives what `run` exits with. `onStart` is called once the harness is running, or has failed to. */
export async function launch(plan: Plan, onStart: (failure: StartFailure | null) => void): Promise<number | 'SIGINT'> {
  const descriptors = plan.record.detached ? [] : inheritedDescriptors();
  const relay = plan.record.relay ? await startRelay(plan.secrets.env) : null;
  const held = new HeldRecord(
    { ...plan.record, controller: identityOf(self()) },
    { ...plan.secrets, relay: relay?.secret ?? null },
  );
  const { id, cwd, marker, limits } = held.value;
  // The handlers are in place before the fork, so that no signal can leave the harness without a controller.
  const controller = new Controller(held, () => {
    const successor = attempt(() => readRecord(id))?.controller;
    if (successor) send(successor, 'SIGTERM');
  });
  controller.relay = relay;
  held.saveAll();
  attempt(() => ensureMonitor(thisProgram()));
  if (judgedLimits(limits).length > 0 || plan.launches) {
    void controller.link.keep();
    await Promise.race([controller.link.connected, sleep(Math.min(MONITOR_PATIENCE, (limits.ttl ?? Infinity) / 4))]);
  } else setTimeout(() => void controller.link.keep(), CONNECT_AFTER);

  const env = {
    ...plan.secrets.env,
    ...plan.hostEnv,
    ...relay?.environment(),
    ...(!plan.launches && runEnvironment(held.value)),
  };
  const child = held.value.cause
    ? null
    : await startHarness(plan.command, cwd, env, plan.launches ? null : marker, descriptors);
  const gone = new Promise<Exit>((resolve) => {
    if (child && 'on' in child) child.on('exit', (exitCode, signal) => resolve({ reason: 'exited', exitCode, signal }));
    else resolve({ reason: 'failed-to-start', exitCode: child?.exitCode ?? null, signal: null });
  });
  let record: RunRecord;
  try {
    const pid = child && 'on' in child ? child.pid : undefined;
    if (pid !== undefined) held.update({ top: identityOf(attempt(() => reader.get(pid)) ?? { pid, start: '' }) });
    onStart(child && 'message' in child ? child : null);
    await controller.superviseTop(gone, plan.launches);
    explainEnd(held.value);
    if (held.value.end) {
      const finished = runFinally(held);
      await Promise.all([finished, controller.guardLeftovers(finished)]);
    }
    await controller.release();
    if (held.value.phase === 'held') startHelper(thisProgram(), [ATTACH_COMMAND, id]);
    record = held.value;
  } catch (error) {
    if (!(error instanceof Replaced)) throw error;
    await gone;
    record = await awaitSuccessor(held.value);
  }
  const { exitCode, signal } = record.end?.exitCode === null && record.takeovers === 0 ? record.end : await gone;
  const own = exitCode ?? (signal ? 128 + constants.signals[signal as NodeJS.Signals] : EXIT.failure);
  const code = exitCodeFor(record.cause?.reason ?? 'exited', own);
  return signal === 'SIGINT' && code === own ? signal : code;
}

/** Takes the plan from `run --detach`, and tells it when the harness has started. */
export async function launchDetached(): Promise<void> {
  const plan = await new Promise<Plan>((resolve) => process.once('message', resolve));
  await launch(plan, (failure) => process.send?.({ failure }, () => undefined));
}

async function startRelay(env: Environment) {
  const { Relay } = await import('./relay');
  for (const name of Relay.findBypasses(env)) {
    say(`${name} is plain HTTP or in NO_PROXY, so its requests bypass the relay and cannot be reset.`);
  }
  return Relay.start(null, env);
}

function runEnvironment({ id, deadline }: RunRecord): Environment {
  const events = runFile(id, 'events');
  const writable = attempt(() => (writeFileSync(events, '', { mode: 0o600 }), true));
  // A harness must not fail because our disk has.
  return {
    STALLWATCH_RUN: id,
    STALLWATCH_EVENTS: writable ? events : devNull,
    STALLWATCH_DEADLINE: deadline?.at.toString(),
  };
}

/** A controller that was suspended and replaced still owes its caller the outcome. */
async function awaitSuccessor(own: RunRecord): Promise<RunRecord> {
  for (;;) {
    const record = attempt(() => readRecord(own.id)) ?? own;
    if (record.end || record === own || !findProcess(record.controller)) return record;
    await sleep(50);
  }
}

function explainEnd({ id, name, cause, end, members, unstopped }: RunRecord): void {
  const again = end ? '' : ' It will be asked again.';
  if (unstopped.length > 0) say(`could not stop ${name} (${id}): ${describeUnstopped(unstopped)}.${again}`);
  else if (!end) say(`${name} (${id}) goes on in a shared server, under its limits. To end it: stallwatch stop ${id}`);
  if (!cause || !end) return;
  const left = members.filter((member) => !member.shared);
  const spared = members.filter((member) => member.shared);
  const stopped = isLimitReason(cause.reason) || cause.reason === 'stopped';
  if (end.forced || (stopped && end.signal)) resetTerminal();
  if (stopped && left.length > 0) say(`could not stop ${nameProcesses(left)} of ${name} (${id}).`);
  else if (stopped && unstopped.length === 0)
    say(`${name} (${id}) was ${describeCause(cause.reason, cause.limit)}${end.forced ? ', by force' : ''}.`);
  else if (left.length > 0) say(`${name} left ${nameProcesses(left)} running. To end that: stallwatch stop ${id}`);
  if (stopped && spared.length > 0) say(`spared what may be shared: ${nameProcesses(spared)}.`);
}
