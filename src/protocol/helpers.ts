// Starts Stallwatch's own background processes, with nothing of whoever happens to start them.
import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { devNull } from 'node:os';
import { parse } from 'node:path';
import type { RunRecord } from '../core/model/record';
import { HOME } from '../store/paths';
import type { Secrets } from '../store/records';
import { leakingDescriptors } from '../system/descriptors';
import { helperEnvironment } from '../system/environment';
import { statOf } from '../system/files';
import { withoutMarker } from '../system/markers';
import { handCode, thisScript } from '../system/own-code';
import { MONITOR_COMMAND } from '../system/own-name';
import type { Environment } from '../system/process-reader';

/** How to run the CLI. */
export interface Program {
  node: string;
  script: string;
}

/** The CLI's arguments that make it a controller: of a detached run, and of one that is already running. */
export const LAUNCH_COMMAND = '__launch';
export const ATTACH_COMMAND = '__attach';

/** What a controller that attaches is sent, since the disk may not have taken it. */
export interface Handover {
  record: RunRecord;
  secrets: Secrets | null;
}

type Stream = number | 'ignore' | 'ipc';

/** A helper does a little work now and then. Optimising it, or giving it room for much garbage, costs more than it saves. */
const NODE_FLAGS = ['--no-opt', '--max-semi-space-size=2'];
/** The monitor runs much code once a second, too seldom for V8 to compile it unasked, and keeps little of what it makes. */
const MONITOR_FLAGS = ['--always-sparkplug', '--heap-growing-percent=50'];

/** The CLI that this process is. Linux can run our Node again after an upgrade has deleted it. */
export function thisProgram(): Program {
  const deleted = process.platform === 'linux' && !statOf(process.execPath);
  return { node: deleted ? `/proc/${process.pid}/exe` : process.execPath, script: thisScript() };
}

/** A helper that `talks` is given its task by `tell`. */
export function startHelper(
  { node, script }: Program,
  args: string[],
  { talks = false, output, env }: { talks?: boolean; output?: number; env?: Environment } = {},
): ChildProcess {
  const streams: Stream[] = ['ignore', output ?? 'ignore', output ?? 'ignore', talks ? 'ipc' : 'ignore'];
  const code = handCode(streams.length);
  const flags = [...NODE_FLAGS, ...(args[0] === MONITOR_COMMAND ? MONITOR_FLAGS : [])];
  const command = [node, ...flags, ...(code?.flags ?? []), script, ...args];
  const added = { ...env, ...code?.env, ELECTRON_RUN_AS_NODE: '1' };
  return startApart(command, [...streams, ...(code?.descriptors ?? [])], added);
}

/** Starts a command detached, with no run's markers, in a folder that cannot be unmounted under it. */
export function startApart(command: string[], streams: Stream[], added: Environment = {}): ChildProcess {
  const [file = '', ...args] = withoutMarker(command);
  const env = { ...helperEnvironment(), ...added, STALLWATCH_HOME: HOME };
  // Node cannot close a descriptor for a child, but can put another in its place.
  const leaking = leakingDescriptors();
  const nothing = openSync(devNull, 'r');
  const length = Math.max(streams.length, ...leaking.map((fd) => fd + 1));
  const stdio = Array.from({ length }, (_, fd) => streams[fd] ?? (leaking.includes(fd) ? nothing : 'ignore'));
  try {
    const child = spawn(file, args, {
      cwd: parse(process.execPath).root,
      env,
      stdio,
      detached: true,
      windowsHide: true,
    });
    // Whoever needs the helper finds that it is not there, and says so.
    child.on('error', () => child.emit('close'));
    child.unref();
    return child;
  } finally {
    closeSync(nothing);
  }
}

/** Gives a helper its task, and returns its answer, or null if it ends with none. */
export function tell<Answer>(helper: ChildProcess, task: object): Promise<Answer | null> {
  if (!helper.connected) return Promise.resolve(null);
  helper.send(task, () => undefined);
  return new Promise((resolve) => {
    helper.once('message', (answer) => resolve(answer as Answer));
    for (const event of ['disconnect', 'close']) helper.once(event, () => resolve(null));
  });
}

/** The helper's side of `tell`. Null if whoever started it has sent nothing. */
export function awaitTask<Task>(): Promise<Task | null> {
  if (!process.connected) return Promise.resolve(null);
  return new Promise((resolve) => {
    process.once('message', (task) => resolve(task as Task)).once('disconnect', () => resolve(null));
  });
}

export function answer(message: object): void {
  process.send?.(message, () => undefined);
}
