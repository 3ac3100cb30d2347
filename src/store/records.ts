// A run's own files. Each has one writer, and is replaced whole.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { codeOf, messageOf, UserError } from '../core/errors';
import { FORMAT, recordSchema, type RunRecord, type Sampled, sampledSchema } from '../core/record';
import { attempt, listFolder, replaceFile, statOf } from '../system/files';
import { locate } from '../system/place';
import { makeFolder, makeHome, PATHS, runFile, runFolder } from './paths';

const ID_LETTERS = 'abcdefghjkmnpqrstuvwxyz';

/** Six characters. It begins with a letter, so that it is never taken for a number. */
export function newRunId(): string {
  const pick = (from: string) => from.charAt(Math.random() * from.length);
  for (;;) {
    const id = pick(ID_LETTERS) + Array.from({ length: 5 }, () => pick(`${ID_LETTERS}23456789`)).join('');
    if (!statOf(runFolder(id))) return id;
  }
}

/** Saves a run that is not closed, making its folder and listing it as live if it is new or has been deleted. */
export function saveRecord(record: RunRecord): void {
  const listed = statOf(join(PATHS.live, record.id));
  if (!listed || !statOf(runFolder(record.id))) {
    makeHome();
    makeFolder(runFolder(record.id));
    makeFolder(PATHS.live);
  }
  writeRecord(record);
  if (!listed) writeFileSync(join(PATHS.live, record.id), '', { mode: 0o600 });
}

export function writeRecord(record: RunRecord): void {
  replaceFile(runFile(record.id, 'record'), JSON.stringify(record));
}

const versionSchema = z.object({ format: z.number() });

/** Null if there is no such file. One that is corrupt or of a newer format is an error that names it. */
export function readStored<T>(path: string, schema: z.ZodMiniType<T>): T | null {
  let value: unknown;
  try {
    value = JSON.parse(readFileSync(path, 'utf8'));
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return null;
    throw new UserError(
      `${path} cannot be read: ${error instanceof SyntaxError ? 'it is corrupt' : messageOf(error)}.`,
    );
  }
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const format = versionSchema.safeParse(value).data?.format ?? FORMAT;
  const why = format > FORMAT ? `it has format ${format}, from a newer Stallwatch` : 'it is corrupt';
  throw new UserError(`${path} cannot be read: ${why}.`);
}

export function readRecord(id: string): RunRecord | null {
  return readStored(runFile(id, 'record'), recordSchema);
}

export function readSampled(id: string): Sampled | null {
  return readStored(runFile(id, 'seen'), sampledSchema);
}

export function liveIds(): string[] {
  return listFolder(PATHS.live).filter((name) => /^[a-z0-9]+$/.test(name));
}

/** The live records of this host and pid namespace that can be read. */
export function liveRecords(except?: string): RunRecord[] {
  return liveIds()
    .filter((id) => id !== except)
    .flatMap((id) => attempt(() => readRecord(id)) ?? [])
    .filter((record) => locate(record.place) === 'here');
}

export function unlistLive(id: string): void {
  rmSync(join(PATHS.live, id), { force: true });
}

/** What a takeover needs that history must not hold. The file goes when the run is closed. */
const secretsSchema = z.object({
  format: z.literal(FORMAT),
  env: z.record(z.string(), z.optional(z.string())),
  finally: z.nullable(z.object({ command: z.string(), timeout: z.number() })),
  relay: z.nullable(z.object({ port: z.number(), credential: z.string() })),
});
export type Secrets = z.infer<typeof secretsSchema>;

export function writeSecrets(id: string, secrets: Secrets): void {
  replaceFile(runFile(id, 'secrets'), JSON.stringify(secrets));
}

export function readSecrets(id: string): Secrets | null {
  return readStored(runFile(id, 'secrets'), secretsSchema);
}
