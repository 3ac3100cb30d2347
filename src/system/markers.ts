// The marks by which a run's processes are known after they have left its tree.
// The kernel ignores RLIMIT_LOCKS and every descendant inherits it, whatever it does to its environment or session.
import { spawnSync } from 'node:child_process';
import { readText, statOf } from './files';
import type { Environment } from './process-reader';
import { HAS_PROC, reader } from './processes';

/** Whether a variable may be one in which a harness tells its tools whose they are. */
function isMark(name: string): boolean {
  return /_(PID|SESSION_ID|THREAD_ID)$/.test(name);
}

let found: string | null | undefined;

/** util-linux's `prlimit`, if it is there and may set any value. */
export function findPrlimit(): string | null {
  if (found !== undefined) return found;
  const usable = HAS_PROC && /^Max file locks +\w+ +unlimited/m.test(readText('/proc/self/limits') ?? '');
  const folders = usable ? ['/usr/bin', '/bin', ...(process.env.PATH ?? '').split(':')] : [];
  return (found =
    folders.map((folder) => `${folder}/prlimit`).find((path) => /^\/./.test(path) && statOf(path)) ?? null);
}

/** 48 random bits, far above any limit that a person would set. */
export function newMarker(): number | null {
  return findPrlimit() ? 2 ** 48 + Math.floor(Math.random() * 2 ** 48) : null;
}

/** The command, marked. `prlimit` execs it, so its pid and exit code stay its own. */
export function withMarker(marker: number | 'unlimited' | null, command: string[]): string[] {
  const prlimit = marker === null ? null : findPrlimit();
  return prlimit ? [prlimit, `--locks=${marker ?? ''}:`, '--', ...command] : command;
}

export function withoutMarker(command: string[]): string[] {
  return withMarker(reader.marker(process.pid) === null ? null : 'unlimited', command);
}

/** Marks a running process, and so all that it starts from now on. */
export function markProcess(pid: number, marker: number): void {
  const prlimit = findPrlimit();
  if (prlimit) spawnSync(prlimit, ['--pid', `${pid}`, `--locks=${marker}:`], { stdio: 'ignore', timeout: 2000 });
}

export function runTags(id: string, marker: number | null): string[] {
  return [`run=${id}`, ...(marker === null ? [] : [`marker=${marker}`])];
}

/** A run's `--finally` command has a time limit of its own, so it is not marked as the run is. */
export function finallyMarker(marker: number | null): number | null {
  return marker === null ? null : marker + 1;
}

/** Given to a shared server in place of the run's, so that all that the user starts in it is known to be theirs. */
export function sparedMarker(marker: number): number {
  return marker + 2;
}

export function finallyTags(id: string, marker: number | null): string[] {
  return runTags(`${id}/finally`, finallyMarker(marker));
}

/** Every mark that a process carries. */
export function tagsOf(env: Environment, marker: number | null): string[] {
  const tags = Object.keys(env).flatMap((name) => (isMark(name) && env[name] ? `${name}=${env[name]}` : []));
  if (env.STALLWATCH_RUN) tags.push(`run=${env.STALLWATCH_RUN}${env.STALLWATCH_END_REASON ? '/finally' : ''}`);
  if (marker !== null) tags.push(`marker=${marker}`);
  return tags;
}

/** The tmux or screen server in whose pane a process was started, or ''. */
export function multiplexerOf(env: Environment): string {
  return [env.TMUX?.split(',')[1], env.STY?.split('.')[0], env.ZELLIJ_SESSION_NAME].filter(Boolean).join();
}
