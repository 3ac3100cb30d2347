import * as z from 'zod/mini';
import { holdingSchema } from './hosted';
import { limitsSchema } from './limits';
import { identitySchema } from './identity';
import { END_REASONS } from './record';

export const deadlineChange = z.union([
  z.object({ kind: z.enum(['set', 'extend']), ms: z.number() }),
  z.object({ kind: z.literal('off') }),
]);

/** What the monitor asks of a controller. */
export const orderSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('stop'), reason: z.enum(END_REASONS), limit: z.nullable(z.number()), now: z.boolean() }),
  z.object({ kind: z.literal('stop-after-turn') }),
  z.object({ kind: z.literal('cancel-stop') }),
  z.object({ kind: z.literal('ttl'), change: deadlineChange }),
  // Any limits but the TTL, which is a deadline. 0 turns one off.
  z.object({ kind: z.literal('limits'), changes: limitsSchema }),
  // The run's sessions in shared servers, in place of any before.
  z.object({ kind: z.literal('hosted'), hosted: z.array(holdingSchema) }),
  z.object({ kind: z.literal('stop-tool'), processes: z.array(identitySchema) }),
  z.object({ kind: z.literal('traffic') }),
  z.object({ kind: z.literal('reset'), port: z.number(), limit: z.nullable(z.string()) }),
]);
export type Order = z.infer<typeof orderSchema>;
