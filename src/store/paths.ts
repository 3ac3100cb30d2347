import { mkdirSync, statSync, chmodSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join, relative, resolve, sep } from 'node:path';

/** The state folder. */
export const HOME = resolve((process.env.STALLWATCH_HOME || '~/.stallwatch').replace(/^~(?=$|[/\\])/, homedir));

export const PATHS = {
  config: join(HOME, 'config.json'),
  log: join(HOME, 'monitor.log'),
  monitor: join(HOME, 'monitor'),
  runs: join(HOME, 'runs'),
  /** An empty file for each run that the monitor has not closed. */
  live: join(HOME, 'live'),
  /** An empty file for each ended run, whose name orders the history. */
  ended: join(HOME, 'ended'),
  /** A line for each ended run, for filters and totals. */
  index: join(HOME, 'ended.jsonl'),
  /** Copies of the CLI that outlast an update of the extension. */
  bin: join(HOME, 'bin'),
};

const RUN_FILES = {
  record: 'run.json',
  account: 'seen.json',
  loop: 'loop.json',
  timeline: 'timeline.jsonl',
  events: 'events.jsonl',
  secrets: 'private.json',
  log: 'output.log',
  olderLog: 'output.1.log',
  claims: 'claims',
} as const;

export function runFolder(id: string): string {
  return join(PATHS.runs, id);
}

export function runFile(id: string, file: keyof typeof RUN_FILES): string {
  return join(PATHS.runs, id, RUN_FILES[file]);
}

export function isUnder(path: string, folder: string): boolean {
  const below = relative(folder, path);
  return below !== '..' && !below.startsWith(`..${sep}`) && !isAbsolute(below);
}

/** Makes a folder that only this user can enter. */
export function makeFolder(path: string): void {
  mkdirSync(path, { recursive: true, mode: 0o700 });
}

/** Makes the state folder, or closes to others one that the user made. */
export function makeHome(): void {
  makeFolder(HOME);
  const { mode, uid } = statSync(HOME);
  const shared = (mode & 0o1000) !== 0;
  if (mode & 0o077 && uid === process.getuid?.() && !shared) chmodSync(HOME, mode & 0o700);
}
