// Why a turn failed. An error's own text can quote a request or a key, so it is never kept.
import * as z from 'zod/mini';
import { openEnum } from './open-schemas';

export const FAILURE_KINDS = [
  'auth',
  'billing',
  'usage-limit',
  'rate-limit',
  'provider',
  'network',
  'request',
  'other',
] as const;
export type FailureKind = (typeof FAILURE_KINDS)[number];

export const failureSchema = z.object({
  kind: openEnum<FailureKind>(),
  /** The provider's HTTP status. */
  status: z.nullable(z.number()),
  /** When the limit that was met is lifted. */
  resetsAt: z.nullable(z.number()),
  at: z.number(),
});
export type Failure = z.infer<typeof failureSchema>;

export function kindOfStatus(status: number): FailureKind {
  if (status >= 500) return 'provider';
  return (
    ({ 401: 'auth', 402: 'billing', 403: 'auth', 408: 'network', 429: 'rate-limit' } as const)[status] ?? 'request'
  );
}
