// An exclusive claim with no lock to go stale. Claims are numbered files that name their holder, and the highest
// counts. Creating the next number is atomic, so of all who find the holder gone, one succeeds.
import { linkSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf } from '../core/model/errors';
import { type Identity, identityOf, identitySchema, isSame } from '../core/model/identity';
import { listFolder, readJson, statOf } from '../system/files';
import { findProcess, self } from '../system/processes';
import { makeFolder, runFile } from './paths';
import { findSpare, makeSpare } from './spare';

/** Where a claim is kept. Once a claimant has had to make the spare folder, that is the one that counts. */
export interface Claims {
  usual: string;
  spare: string;
}

export function runClaims(id: string): Claims {
  return { usual: runFile(id, 'claims'), spare: `claims-${id}` };
}

export function folderOf({ usual, spare }: Claims): string {
  return findSpare(spare) ?? usual;
}

function numbersIn(folder: string): number[] {
  return listFolder(folder).map(Number).filter(Number.isInteger);
}

function latestClaim(folder: string): { number: number; holder: Identity | null } {
  const number = Math.max(0, ...numbersIn(folder));
  return { number, holder: readJson(join(folder, `${number}`), identitySchema) };
}

/** Whoever claimed last, alive or not. */
export function claimant(claims: Claims): Identity | null {
  const folder = folderOf(claims);
  return statOf(folder) && latestClaim(folder).holder;
}

/** Takes the claim unless a live process holds it. `displaced` is a live holder that may be replaced all the same. */
export function claim(claims: Claims, displaced: Identity | null = null): boolean {
  try {
    return claimIn(folderOf(claims), displaced);
  } catch {
    return claimIn(makeSpare(claims.spare), displaced);
  }
}

function claimIn(folder: string, displaced: Identity | null): boolean {
  const { number, holder } = latestClaim(folder);
  if (!isSame(holder, displaced) && findProcess(holder)) return false;
  makeFolder(folder);
  const draft = join(folder, `draft-${process.pid}`);
  try {
    writeFileSync(draft, JSON.stringify(identityOf(self())), { mode: 0o600 });
    linkSync(draft, join(folder, `${number + 1}`));
  } catch (error) {
    if (codeOf(error) === 'EEXIST') return false;
    throw error;
  } finally {
    rmSync(draft, { force: true });
  }
  // A slow claimant can fill a number that has been cleared away, so it checks that none is higher.
  const numbers = numbersIn(folder);
  if (Math.max(...numbers) !== number + 1) return false;
  for (const old of numbers) if (old <= number) rmSync(join(folder, `${old}`), { force: true });
  return true;
}
