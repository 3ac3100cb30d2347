import * as z from 'zod/mini';
import { identitySchema } from '../core/record';
import { END_REASONS } from '../core/run';
import type { Traffic } from '../core/stream';

export const deadlineChange = z.union([
  z.object({ kind: z.enum(['set', 'extend']), ms: z.number() }),
  z.object({ kind: z.literal('off') }),
]);

/** What the monitor asks of a controller. */
export const orderSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('stop'), reason: z.enum(END_REASONS), limit: z.nullable(z.number()), now: z.boolean() }),
  z.object({ kind: z.literal('stop-after-turn') }),
  z.object({ kind: z.literal('ttl'), change: deadlineChange }),
  z.object({ kind: z.literal('stop-tool'), processes: z.array(identitySchema) }),
  z.object({ kind: z.literal('traffic') }),
  z.object({ kind: z.literal('reset'), port: z.number() }),
]);
export type Order = z.infer<typeof orderSchema>;

/** The relay's connections for `traffic`, whether there was one to `reset`, and otherwise null. */
export type OrderResult = Traffic[] | boolean | null;
