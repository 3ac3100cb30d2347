// Starts the harness on our own streams and in our own process group, as a shell would.
import { type ChildProcess, spawn } from 'node:child_process';
import { accessSync, closeSync, constants, openSync, readSync } from 'node:fs';
import { resolve } from 'node:path';
import { EXIT } from '../core/model/ending';
import { codeOf, messageOf } from '../core/model/errors';
import { quote } from '../core/model/text';
import { attempt, statOf } from '../system/files';
import { withMarker } from '../system/markers';
import type { Environment } from '../system/process-reader';

const NOHUP = '/usr/bin/nohup';

export interface StartFailure {
  exitCode: number;
  message: string;
}

interface Inheritance {
  marker: number | null;
  /** Those above 2, which Node would close for it. */
  descriptors: number[];
  /** Node would undo that too. */
  nohup: boolean;
}

export async function startHarness(
  command: string[],
  cwd: string,
  env: Environment,
  { marker, descriptors, nohup }: Inheritance,
): Promise<ChildProcess | StartFailure> {
  const [program = ''] = command;
  const windows = process.platform === 'win32';
  // npm's .cmd shims do not start without a shell, and this library knows how to quote for one.
  const start = windows ? (await import('cross-spawn')).default : spawn;
  const refusal = windows ? null : checkProgram(program, cwd, env.PATH);
  if (refusal) return refusal;
  try {
    const [file = '', ...args] = withMarker(marker, nohup && statOf(NOHUP) ? [NOHUP, ...command] : command);
    const stdio = Array.from({ length: Math.max(2, ...descriptors) + 1 }, (_, fd) =>
      fd <= 2 || descriptors.includes(fd) ? fd : 'ignore',
    );
    const child = start(file, args, { cwd, env, stdio });
    if (child.pid !== undefined) return child;
    throw await new Promise<Error>((settle) => child.once('error', settle));
  } catch (error) {
    return codeOf(error) === 'ENOENT' ? notFound(program) : cannotRun(program, messageOf(error));
  }
}

/** Behind `prlimit`, a command that could not start would look like one that exited with 126 or 127. */
function checkProgram(program: string, cwd: string, path = '/usr/bin:/bin'): StartFailure | null {
  const candidates = program.includes('/')
    ? [resolve(cwd, program)]
    : path.split(':').map((folder) => resolve(cwd, folder, program));
  let refusal = notFound(program);
  for (const candidate of program === '' ? [] : candidates) {
    const stats = statOf(candidate);
    if (stats?.isFile() && attempt(() => (accessSync(candidate, constants.X_OK), true)))
      return checkInterpreter(program, candidate);
    if (stats?.isFile()) refusal = cannotRun(program, 'it is not executable');
    else if (stats && program.includes('/')) refusal = cannotRun(program, 'it is not a file');
  }
  return refusal;
}

function checkInterpreter(program: string, path: string): StartFailure | null {
  const head = Buffer.alloc(256);
  const fd = attempt(() => openSync(path, 'r'));
  if (fd === null) return null;
  readSync(fd, head);
  closeSync(fd);
  const interpreter = /^#! *(\/[^ \t\n\0]+)/.exec(head.toString())?.[1];
  if (!interpreter || statOf(interpreter)) return null;
  return cannotRun(
    program,
    interpreter.endsWith('\r') ? 'it has Windows line endings' : `its interpreter ${quote(interpreter)} is missing`,
  );
}

function notFound(program: string): StartFailure {
  return { exitCode: EXIT.notFound, message: `${quote(program)}: command not found.` };
}

function cannotRun(program: string, why: string): StartFailure {
  return { exitCode: EXIT.cannotRun, message: `${quote(program)} cannot be run: ${why}.` };
}
