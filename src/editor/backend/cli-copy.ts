// Copies of the CLI in the state folder: a folder for each build, named by its contents.
import { readdir, readFile, rm, stat, utimes } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { DAY } from '../../core/model/duration';
import { writeWhole } from './write-whole';

const PREFIX = 'cli-';
const UNUSED_FOR = 30 * DAY;

interface File {
  path: string;
  code: Buffer;
}

export interface CliCopy {
  script: File;
  parts: File[];
}

/** Reads the CLI and the parts beside it, and gives each its place under `bin`. */
export async function planCopy(bundled: string, bin: string): Promise<CliCopy> {
  const dist = dirname(bundled);
  const names = (await readdir(dist)).filter((name) => name.endsWith('.cjs')).sort();
  const code = await readFile(bundled);
  const parts = await Promise.all(names.map(async (name) => ({ name, code: await readFile(join(dist, name)) })));
  const digest = await crypto.subtle.digest('SHA-256', Buffer.concat([code, ...parts.map((part) => part.code)]));
  const folder = join(bin, PREFIX + Buffer.from(digest).toString('hex', 0, 8));
  return {
    // As .cjs, since a package.json in the home folder could make a module of a .js file.
    script: { path: join(folder, 'cli.cjs'), code },
    parts: parts.map(({ name, code }) => ({ path: join(folder, name), code })),
  };
}

/** Writes what is missing, and marks the copy as in use. The script comes last, so nobody can start half a set. */
export async function keepCopy({ script, parts }: CliCopy): Promise<void> {
  const touch = (path: string) => utimes(path, new Date(), new Date());
  const keep = ({ path, code }: File) => touch(path).catch(() => writeWhole(path, code));
  await Promise.all(parts.map(keep));
  await keep(script);
  await touch(dirname(script.path));
}

/** Deletes the copies that have long been unused, among them the single files of 0.1. */
export async function pruneCopies(bin: string): Promise<void> {
  for (const name of await readdir(bin)) {
    const path = join(bin, name);
    if (name.startsWith(PREFIX) && Date.now() - (await stat(path)).mtimeMs > UNUSED_FOR) {
      await rm(path, { recursive: true, force: true });
    }
  }
}
