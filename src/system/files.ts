import {
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from 'node:fs';
import { resolve } from 'node:path';
import type * as z from 'zod/mini';
import { UserError } from '../core/model/errors';

/** Runs a read of something that may be gone or not ours, such as a file in /proc. */
export function attempt<T>(read: () => T): T | null {
  try {
    return read();
  } catch {
    return null;
  }
}

export function readText(path: string): string | null {
  return attempt(() => readFileSync(path, 'utf8'));
}

/** Null if the file is missing, half written or of another shape. */
export function readJson<T>(path: string, schema: z.ZodMiniType<T>): T | null {
  return attempt(() => schema.parse(JSON.parse(readFileSync(path, 'utf8'))));
}

export function statOf(path: string): Stats | null {
  return attempt(() => statSync(path, { throwIfNoEntry: false })) ?? null;
}

export function listFolder(path: string): string[] {
  return attempt(() => readdirSync(path)) ?? [];
}

/** Changes whenever the file does. */
export function stampOf(path: string): string {
  const stats = statOf(path);
  return stats ? `${stats.ino}:${stats.size}:${stats.mtimeMs}` : '';
}

/** Replaces a private file whole, so that a reader or a full disk never finds half of it. */
export function replaceFile(path: string, content: string | Uint8Array): void {
  const draft = `${path}.${process.pid}.tmp`;
  try {
    writeFileSync(draft, content, { mode: 0o600 });
    renameSync(draft, path);
  } catch (error) {
    attempt(() => rmSync(draft));
    throw error;
  }
}

/** The path with its links resolved, as a process's working folder is. */
export function realPath(path: string): string {
  return attempt(() => realpathSync(path)) ?? resolve(path);
}

export function workingFolder(): string {
  const cwd = attempt(() => process.cwd());
  if (cwd === null) throw new UserError('The current folder has been deleted.');
  return cwd;
}
