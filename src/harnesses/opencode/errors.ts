// The error on a message of opencode 1 or 2.
import * as z from 'zod/mini';
import type { Event } from '../../core/model/events';
import { failureOf } from '../failures';
import { maybeNumber } from '../rows';

const text = z.catch(z.nullish(z.string()), null);
const errorSchema = z.object({
  name: text,
  data: z.catch(z.nullish(z.object({ message: text, statusCode: maybeNumber, responseBody: text })), null),
  type: text,
  message: text,
  status: maybeNumber,
  response: z.catch(z.nullish(z.object({ body: text })), null),
});

/** An interruption is recorded as an error too. */
export function endByError(error: unknown, at: number): Event {
  const { name, data, type, message, status, response } = errorSchema.safeParse(error).data ?? {};
  if (/abort|interrupt|cancel/i.test(name ?? type ?? '')) return { type: 'turn-end', at };
  const said = [name, type, message, data?.message, data?.responseBody, response?.body];
  return failureOf(at, said, { status: status ?? data?.statusCode });
}
