// Which files are traces.
import { resolve } from 'node:path';
import picomatch from 'picomatch';
import { glob } from 'tinyglobby';
import type { TraceSpec } from '../core/model/settings';
import { LOOP_FOLDER } from './trace-names';

const SEARCH = { absolute: true, dot: true, followSymbolicLinks: false, ignore: ['**/node_modules', '**/.git'] };
/** The folder may be a home or the root, so the search for subprojects is shallow and brief. */
const DEEPEST = 3;
const LONGEST_SEARCH = 1000;

/** The folders at most three below `folder` that hold an Allium loop. */
export async function findLoopProjects(folder: string): Promise<string[]> {
  const options = { ...SEARCH, cwd: folder, deep: DEEPEST, onlyDirectories: true, expandDirectories: false };
  const found = await glob(`**/${LOOP_FOLDER}`, { ...options, signal: AbortSignal.timeout(LONGEST_SEARCH) });
  return found.map((path) => resolve(path, '..'));
}

export async function findCustomTraces(folder: string, { files }: TraceSpec): Promise<string[]> {
  const found = await glob(files, { ...SEARCH, cwd: folder, signal: AbortSignal.timeout(LONGEST_SEARCH) });
  return found.map((path) => resolve(path));
}

/** Whether a file is one that the spec names, in whichever folder. */
export function matchesTraceSpec({ files }: TraceSpec, file: string): boolean {
  const patterns = files.flatMap((pattern) => [pattern, `**/${pattern.replace(/^\.\//, '')}`]);
  return picomatch.isMatch(resolve(file), patterns, { dot: true, windows: process.platform === 'win32' });
}
