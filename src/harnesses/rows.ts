// What readers of rows share.
import * as z from 'zod/mini';
import type { Reading } from './adapter';

export const typedRow = z.object({ type: z.string() });
export const epochMs = z.number().check(z.gte(0), z.lte(1e14));
/** One that is left out is 0. One that is no number makes its row bad, since a silent 0 would be a false total. */
export const count = z.pipe(
  z.nullish(z.number().check(z.gte(0), z.lte(1e12))),
  z.transform((value) => value ?? 0),
);

/** A detail without which its row still counts. */
export const maybeNumber = z.catch(z.nullish(z.number()), null);

/** The time of a row, or `now` if it has none. */
export function timeOf(timestamp: string | null | undefined, now: number): number {
  return (timestamp && Date.parse(timestamp)) || now;
}

const compiled = new WeakMap<z.ZodMiniType, z.ZodMiniType>();

/** Parses by code generated for the schema, which is several times as fast. A replay parses a million rows. */
export function parseRow<Row>(schema: z.ZodMiniType<Row>, row: unknown) {
  if (!compiled.has(schema)) compiled.set(schema, z.compile(schema));
  return (compiled.get(schema) as z.ZodMiniType<Row>).safeParse(row);
}

/** Parses a row and hands it on. One that does not fit is bad, and the cause names the field but not its value. */
export function readWith<Row>(schema: z.ZodMiniType<Row>, row: unknown, use: (row: Row) => void): Reading {
  const parsed = parseRow(schema, row);
  if (!parsed.success) {
    const field = parsed.error.issues[0]?.path.join('.');
    return { bad: field ? `its "${field}" is missing or not as expected` : 'it is not a JSON object' };
  }
  use(parsed.data);
  return 'read';
}
