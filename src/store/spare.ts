// Where claims, the monitor's socket and live records go when the state folder takes no writes. On Linux it is in memory.
import { lstatSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { UserError } from '../core/model/errors';
import { statOf } from '../system/files';
import { placeName } from '../system/place';
import { HOME, makeFolder } from './paths';

let spare: string | undefined;

/** The spare folder of a state folder, in this boot and pid namespace. */
export function spareFolderOf(home: string): string {
  // FNV-1a, since `crypto` is slow to load.
  const mix = (hash: bigint, byte: number) => BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  const name = Buffer.from(placeName() + home).reduce(mix, 0xcbf29ce484222325n);
  const root = process.platform === 'linux' ? (statOf('/dev/shm') ? '/dev/shm' : '/tmp') : tmpdir();
  return join(root, `stallwatch-${process.getuid?.() ?? 0}`, name.toString(36));
}

/** The spare folder of this name, if it has been made. */
export function findSpare(name: string): string | null {
  spare ??= spareFolderOf(HOME);
  return statOf(join(spare, name)) && isPrivate(dirname(spare)) ? join(spare, name) : null;
}

export function makeSpare(name: string): string {
  spare ??= spareFolderOf(HOME);
  makeFolder(dirname(spare));
  if (!isPrivate(dirname(spare))) throw new UserError(`${dirname(spare)} is not private to you.`);
  makeFolder(join(spare, name));
  return join(spare, name);
}

/** Anyone may have made a folder in a place that all users share. */
export function isPrivate(folder: string): boolean {
  const stats = lstatSync(folder);
  return (
    process.platform === 'win32' || (stats.isDirectory() && stats.uid === process.getuid?.() && !(stats.mode & 0o077))
  );
}
