// Starts Stallwatch's own background processes, free of the run that may have started them.
import { type ChildProcess, spawn, type StdioOptions } from 'node:child_process';
import { parse } from 'node:path';
import { HOME } from '../store/paths';
import { isMark, withoutMarker } from '../system/markers';

/** How to run the CLI. */
export interface Program {
  node: string;
  script: string;
}

/** The CLI's arguments that make it a controller: of a detached run, and of one that is already running. */
export const LAUNCH_COMMAND = '__launch';
export const ATTACH_COMMAND = '__attach';

/** The user name in a relay's address, by which a proxy setting is known to end with its run. */
export const RELAY_USER = 'stallwatch';

/** A helper does a little work now and then. Optimising it, or giving it room for much garbage, costs more than it saves. */
const NODE_FLAGS = ['--no-opt', '--max-semi-space-size=2'];

const RUN_VARIABLES = /^STALLWATCH_(RUN|DEADLINE|EVENTS|TTL|END_REASON)$/;

/** The CLI that this process is. */
export function thisProgram(): Program {
  return { node: process.execPath, script: __filename };
}

/** Starts the CLI detached, with no run's markers, in a folder that cannot be unmounted under it. */
export function startHelper(program: Program, args: string[], stdio: StdioOptions = 'ignore'): ChildProcess {
  const inherited = Object.entries(process.env).filter(
    ([name, value]) => !RUN_VARIABLES.test(name) && !isMark(name) && !value?.startsWith(`http://${RELAY_USER}:`),
  );
  const env = { ...Object.fromEntries(inherited), STALLWATCH_HOME: HOME, ELECTRON_RUN_AS_NODE: '1' };
  const [command = '', ...rest] = withoutMarker([program.node, ...NODE_FLAGS, program.script, ...args]);
  const child = spawn(command, rest, { cwd: parse(program.node).root, env, stdio, detached: true, windowsHide: true });
  // Whoever needs the helper finds that it is not there, and says so.
  child.on('error', () => child.emit('close'));
  child.unref();
  return child;
}
