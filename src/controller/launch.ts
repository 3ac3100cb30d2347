// A controller that starts its run. It returns when the top process has ended and `--finally` has run.
import { writeFileSync } from 'node:fs';
import { constants, devNull } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { EXIT, exitCodeFor, wasStopped } from '../core/model/ending';
import { judgedLimits } from '../core/model/limits';
import { identityOf } from '../core/model/identity';
import type { RunRecord } from '../core/model/record';
import { answer, awaitTask, thisProgram } from '../protocol/helpers';
import { ensureMonitor } from '../protocol/start-monitor';
import { runFile } from '../store/paths';
import { readRecord } from '../store/records';
import { inheritedDescriptors } from '../system/descriptors';
import { attempt } from '../system/files';
import { holdCode } from '../system/own-code';
import type { Environment } from '../system/process-reader';
import { findProcess, reader, self } from '../system/processes';
import { Controller } from './controller';
import { explainEnd } from './explain-end';
import { runFinally } from './finally';
import { handOver } from './hand-over';
import { startHarness, type StartFailure } from './harness-process';
import { HeldRecord, Replaced } from './held-record';
import type { Plan } from './plan';
import { findBypasses } from './proxies';
import { leaveStderrAlone, say } from './say';
import { isUnderNohup } from './signals';
import type { Exit } from './stop-run';
import { send } from './sweep';
import { Terminal } from './terminal';

/** A run that is over sooner than this never loads the client. The monitor finds it by its files. */
const CONNECT_AFTER = 50;
/** Limits are judged by the monitor, so a run that has some gives it this long to be there from the start. */
const MONITOR_PATIENCE = 2000;

/** Gives what `run` exits with. `onStart` is called once the harness is running, or has failed to. */
export async function launch(plan: Plan, onStart: (failure: StartFailure | null) => void): Promise<number | 'SIGINT'> {
  const descriptors = plan.record.detached ? [] : inheritedDescriptors();
  const nohup = isUnderNohup();
  holdCode();
  leaveStderrAlone();
  const relay = plan.record.relay ? await startRelay(plan) : null;
  const held = new HeldRecord(
    { ...plan.record, controller: identityOf(self()) },
    { ...plan.secrets, relay: relay?.secret ?? null },
  );
  const { id, cwd, marker, limits } = held.value;
  // The handlers are in place before the fork, so that no signal can leave the harness without a controller.
  const onReplaced = () => {
    const successor = attempt(() => readRecord(id))?.controller;
    if (successor) send(successor, 'SIGTERM');
  };
  const controller = new Controller(held, { terminal: Terminal.own(), nohup, onReplaced });
  controller.relay = relay;
  held.saveAll();
  attempt(() => ensureMonitor(thisProgram()));
  // A shared server would pass our marker and variables on to every session.
  const launches = plan.record.handsOver === 'launcher';
  if (judgedLimits(limits).length > 0 || plan.record.handsOver) {
    void controller.link.keep();
    await Promise.race([controller.link.connected, sleep(Math.min(MONITOR_PATIENCE, (limits.ttl ?? Infinity) / 4))]);
  } else setTimeout(() => void controller.link.keep(), CONNECT_AFTER);

  const env = {
    ...plan.secrets.env,
    ...plan.hostEnv,
    ...relay?.environment(),
    ...(!launches && runEnvironment(held.value)),
  };
  const child = held.value.cause
    ? null
    : await startHarness(plan.command, cwd, env, { marker: launches ? null : marker, descriptors, nohup });
  const gone = new Promise<Exit>((resolve) => {
    if (child && 'on' in child) child.on('exit', (exitCode, signal) => resolve({ reason: 'exited', exitCode, signal }));
    else resolve({ reason: 'failed-to-start', exitCode: child?.exitCode ?? null, signal: null });
  });
  let record: RunRecord;
  try {
    const pid = child && 'on' in child ? child.pid : undefined;
    if (pid !== undefined) held.update({ top: identityOf(attempt(() => reader.get(pid)) ?? { pid, start: '' }) });
    onStart(child && 'message' in child ? child : null);
    await controller.superviseTop(gone);
    explainEnd(held.value, controller.terminal);
    if (held.value.end) {
      const finished = runFinally(held);
      await Promise.all([finished, controller.guardLeftovers(finished)]);
    }
    await (controller.unfinished ? handOver(controller) : controller.release());
    record = held.value;
  } catch (error) {
    if (!(error instanceof Replaced)) throw error;
    await gone;
    record = await awaitSuccessor(held.value);
  }
  const { exitCode, signal } = record.end?.exitCode === null && record.takeovers === 0 ? record.end : await gone;
  const own = exitCode ?? (signal ? 128 + constants.signals[signal as NodeJS.Signals] : EXIT.failure);
  const code = record.cause && wasStopped(record) ? exitCodeFor(record.cause.reason, own) : own;
  return signal === 'SIGINT' && code === own ? signal : code;
}

/** Takes the plan from `run --detach`, and tells it when the harness has started. */
export async function launchDetached(): Promise<void> {
  const plan = await awaitTask<Plan>();
  if (plan) await launch(plan, (failure) => answer({ failure }));
}

async function startRelay({ record, secrets: { env } }: Plan) {
  for (const name of findBypasses(env)) {
    say(`${name} is plain HTTP or in NO_PROXY, so its requests bypass the relay and cannot be reset.`);
  }
  return (await import('./relay-link')).RelayLink.start(record, env);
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
