// Reading a stored file of any format that has been released.
import { readFileSync } from 'node:fs';
import * as z from 'zod/mini';
import { codeOf, messageOf, UserError } from '../core/model/errors';

export interface StoredFormat<Value> {
  version: number;
  schema: z.ZodMiniType<Value>;
  /** For each older version, what turns it into the next. It throws at what that version never wrote. */
  upgrades?: Partial<Record<number, (old: unknown) => unknown>>;
}

/** The file is a later Stallwatch's, and must be left as it is. */
export class NewerFormat extends UserError {}

/** The file is empty or cut short. */
export class NotJson extends UserError {}

const versionSchema = z.object({ format: z.number() });

/** The value in today's format. `name` is what an error calls it. */
export function upgrade<Value>(
  { version, schema, upgrades }: StoredFormat<Value>,
  stored: unknown,
  name: string,
): Value {
  const found = versionSchema.safeParse(stored).data?.format ?? version;
  if (found > version)
    throw new NewerFormat(`${name} cannot be read: it has format ${found}, from a newer Stallwatch.`);
  try {
    let value = stored;
    for (let from = Math.max(0, found); from < version; from++) value = upgrades?.[from]?.(value);
    return schema.parse(value);
  } catch {
    throw new UserError(`${name} cannot be read: it is corrupt.`);
  }
}

/** Null if there is no such file. One that is corrupt or of a newer format is an error that names it. */
export function readStored<Value>(path: string, format: StoredFormat<Value>): Value | null {
  const stored = readUnchecked(path);
  return stored === undefined ? null : upgrade(format, stored, path);
}

/** Undefined if there is no such file. */
export function readUnchecked(path: string): unknown {
  try {
    return JSON.parse(readFileSync(path, 'utf8'));
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    if (error instanceof SyntaxError) throw new NotJson(`${path} cannot be read: it is corrupt.`);
    throw new UserError(`${path} cannot be read: ${messageOf(error)}.`);
  }
}
