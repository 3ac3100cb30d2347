// Shapes that the rows of opencode 1 and 2 share.
import * as z from 'zod/mini';
import { attempt } from '../../system/files';
import { count } from '../rows';

/** The column holds JSON as text. A dump of the table may have parsed it. */
export const data = <Schema extends z.ZodMiniType>(schema: Schema) =>
  z.pipe(
    z.transform((value) => (typeof value === 'string' ? attempt((): unknown => JSON.parse(value)) : value)),
    schema,
  );

export const tokensSchema = z.pipe(
  z.object({ input: count, output: count, reasoning: count, cache: z.object({ read: count, write: count }) }),
  z.transform(({ input, output, reasoning, cache }) => ({
    input,
    output: output + reasoning,
    cacheRead: cache.read,
    cacheWrite: cache.write,
  })),
);
