// A run's own files. Each has one writer, and is replaced whole.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { RECORD_FORMAT, recordSchema, type RunRecord, type Sampled, sampledSchema } from '../core/model/record';
import { attempt, listFolder, replaceFile, statOf } from '../system/files';
import { locate } from '../system/place';
import { NewerFormat, readStored, readUnchecked, type StoredFormat } from './formats';
import { makeFolder, makeHome, PATHS, runFile, runFolder } from './paths';
import { findSpare, makeSpare } from './spare';

export const RECORD: StoredFormat<RunRecord> = {
  version: RECORD_FORMAT,
  schema: recordSchema,
  upgrades: {
    1(old) {
      const { released, ...rest } = z.looseObject({ released: z.boolean(), end: z.unknown() }).parse(old);
      return { ...rest, format: 2, phase: !released ? 'held' : rest.end ? 'ended' : 'watched' };
    },
  },
};

/** None is `LOOP_ID_PREFIX`. */
const ID_LETTERS = 'abcdefghjkmnpqrstuvwxyz';

/** Six characters. It begins with a letter, so that it is never taken for a number. */
export function newRunId(): string {
  const pick = (from: string) => from.charAt(Math.random() * from.length);
  for (;;) {
    const id = pick(ID_LETTERS) + Array.from({ length: 5 }, () => pick(`${ID_LETTERS}23456789`)).join('');
    if (!statOf(runFolder(id))) return id;
  }
}

/** The spare folder of the live records that the state folder has refused. */
const REFUSED = 'live';

/** Saves a run that is not closed. If that throws, there may still be a spare copy for its next controller. */
export function saveRecord(record: RunRecord): void {
  try {
    saveInState(record);
  } catch (error) {
    attempt(() => replaceFile(join(makeSpare(REFUSED), record.id), JSON.stringify(record)));
    throw error;
  }
}

/** Makes its folder and lists it as live, if it is new or has been deleted. */
function saveInState(record: RunRecord): void {
  const listed = statOf(join(PATHS.live, record.id));
  if (!listed || !statOf(runFolder(record.id))) {
    makeHome();
    makeFolder(runFolder(record.id));
    makeFolder(PATHS.live);
  }
  replaceFile(runFile(record.id, 'record'), JSON.stringify(record));
  if (!listed) writeFileSync(join(PATHS.live, record.id), '', { mode: 0o600 });
}

/** Saves a record whose file is missing, corrupt or `isStale`. One of a newer format is left as it is. */
export function restoreRecord(record: RunRecord, isStale: (stored: RunRecord) => boolean): void {
  try {
    const stored = readStored(runFile(record.id, 'record'), RECORD);
    if (stored && !isStale(stored)) return;
  } catch (error) {
    if (error instanceof NewerFormat) return;
  }
  saveRecord(record);
}

export function readRecord(id: string): RunRecord | null {
  const stored = () => readStored(runFile(id, 'record'), RECORD);
  const folder = findSpare(REFUSED);
  const spare = folder === null ? null : readStored(join(folder, id), RECORD);
  return spare ? newerOf(attempt(stored), spare) : stored();
}

export function newerOf(one: RunRecord | null, other: RunRecord | null): RunRecord | null {
  return (other?.revision ?? -1) > (one?.revision ?? -1) ? other : one;
}

/** These fields of an account are the same in every format, so that a controller can outlive an upgrade. */
export function readSampled(id: string): Sampled | null {
  return sampledSchema.safeParse(readUnchecked(runFile(id, 'account'))).data ?? null;
}

export function liveIds(): string[] {
  return [...new Set(liveFolders().flatMap(listFolder))].filter((name) => /^[a-z0-9]+$/.test(name));
}

/** The live records of this host and pid namespace that can be read. */
export function liveRecords(except?: string): RunRecord[] {
  return liveIds()
    .filter((id) => id !== except)
    .flatMap((id) => attempt(() => readRecord(id)) ?? [])
    .filter((record) => locate(record.place) === 'here');
}

export function unlistLive(id: string): void {
  for (const folder of liveFolders()) rmSync(join(folder, id), { force: true });
}

function liveFolders(): string[] {
  return [PATHS.live, findSpare(REFUSED) ?? []].flat();
}

/** What a takeover needs that history must not hold. The file goes when the run is closed. */
const secretsSchema = z.object({
  format: z.literal(1),
  env: z.record(z.string(), z.optional(z.string())),
  finally: z.nullable(z.object({ command: z.string(), timeout: z.number() })),
  relay: z.nullable(z.object({ port: z.number(), credential: z.string() })),
});
export type Secrets = z.infer<typeof secretsSchema>;

export function writeSecrets(id: string, secrets: Secrets): void {
  replaceFile(runFile(id, 'secrets'), JSON.stringify(secrets));
}

export function readSecrets(id: string): Secrets | null {
  return readStored(runFile(id, 'secrets'), { version: 1, schema: secretsSchema });
}
