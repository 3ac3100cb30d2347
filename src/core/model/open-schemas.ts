// Schemas for stored data that let a later version add a value, a field or a kind of fact without a new format.
// What this version does not know is kept as it is, and shown by its name.
import * as z from 'zod/mini';

export type Open<Known extends string> = Known | (string & {});

export function openEnum<Known extends string>(): z.ZodMiniType<Open<Known>> {
  return z.string();
}

export function openObject<Shape extends z.core.$ZodLooseShape>(shape: Shape) {
  return z.looseObject(shape) as unknown as z.ZodMiniObject<Shape>;
}

/** For each kind of fact, its fields. */
type FactTable = Record<string, Record<string, z.ZodMiniType>>;

export type FactOf<Table extends FactTable> = {
  [Is in keyof Table]: { is: Is } & { [Field in keyof Table[Is]]: z.infer<Table[Is][Field]> };
}[keyof Table];

export function factSchema<Table extends FactTable>(table: Table): z.ZodMiniType<FactOf<Table>> {
  // Making them all would cost every command a few milliseconds.
  const schemas = new Map<string, z.ZodMiniType>();
  const fits = (fact: { is: string }) => {
    const fields = lookUp(table, fact.is);
    if (fields && !schemas.has(fact.is)) schemas.set(fact.is, z.object(fields));
    return schemas.get(fact.is)?.safeParse(fact).success ?? true;
  };
  return z.looseObject({ is: z.string() }).check(z.refine(fits)) as unknown as z.ZodMiniType<FactOf<Table>>;
}

/** The entry for a value that may be a later version's. */
export function lookUp<Value>(table: Readonly<Record<string, Value>>, key: string): Value | undefined {
  return Object.hasOwn(table, key) ? table[key] : undefined;
}
