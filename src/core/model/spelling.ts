// Lines that a model or a person wrote: other letter case, numbers in quotes, other spellings of a time.
import * as z from 'zod/mini';

/** `Open Questions`, `openQuestions` and `open_questions` are one name. */
export function bareName(name: string): string {
  return name.toLowerCase().replace(/[\s_-]/g, '');
}

/** An object's field by name, however that is spelt. */
export function fieldOf(row: unknown, name: string): unknown {
  if (typeof row !== 'object' || row === null) return undefined;
  const fields = row as Record<string, unknown>;
  if (Object.hasOwn(fields, name)) return fields[name];
  const key = Object.keys(fields).find((each) => bareName(each) === bareName(name));
  return key === undefined ? undefined : fields[key];
}

/** A field by a dotted path such as `tests.failed`. */
export function fieldAt(row: unknown, path: string): unknown {
  return fieldOf(row, path) ?? path.split('.').reduce(fieldOf, row);
}

/** An object with the fields of `shape`, however their names are spelt. A null is a field left out. */
export function spelt<Shape extends z.core.$ZodLooseShape>(shape: Shape) {
  const names = new Map(Object.keys(shape).map((name) => [bareName(name), name]));
  const respell = (row: unknown) => {
    if (typeof row !== 'object' || row === null || Array.isArray(row)) return row;
    const fields: Record<string, unknown> = {};
    for (const [key, value] of Object.entries(row)) {
      const name = Object.hasOwn(shape, key) ? key : names.get(bareName(key));
      if (name !== undefined && value !== null) fields[name] = value;
    }
    return fields;
  };
  return z.pipe(z.transform(respell), z.object(shape));
}

const NUMERAL = /^\s*[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?\s*$/i;

export const looseNumber = z.pipe(
  z.transform((value) => (typeof value === 'string' && NUMERAL.test(value) ? Number(value) : value)),
  z.number(),
);
export const looseAmount = looseNumber.check(z.gte(0), z.lte(1e14));
export const looseText = z.pipe(z.union([z.string(), z.number()]), z.transform(String));
export const looseFlag = z.union([
  z.boolean(),
  z.pipe(
    looseText.check(z.regex(/^\s*(true|false|1|0)\s*$/i)),
    z.transform((word) => /true|1/i.test(word)),
  ),
]);

/** A date with the year first or the month in letters. `01/02/2027` could be either month, and is refused. */
const PLAIN_DATE =
  /^\d{4}[-/]\d\d?[-/]\d\d?\b|^\d{4}-\d\d-\d\dT|\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b.*\b\d{4}\b/i;

function toEpochMs(value: unknown): unknown {
  const number = looseNumber.safeParse(value).data;
  // No run happened in the weeks after 1970 began, so these are seconds.
  if (number !== undefined) return number >= 1e9 && number < 1e10 ? number * 1000 : number;
  if (typeof value !== 'string' || !PLAIN_DATE.test(value.trim())) return value;
  return Date.parse(value.trim().replace(/(:\d\d),(\d)/, '$1.$2'));
}

/** ISO, epoch ms or epoch seconds, as epoch ms. */
export const looseTime = z.pipe(z.transform(toEpochMs), z.number().check(z.gte(0), z.lte(1e14)));
