import * as z from 'zod/mini';

/** With the boot, this tells a process from any that gets its pid later. */
export const identitySchema = z.object({ pid: z.number(), start: z.string() });
export type Identity = z.infer<typeof identitySchema>;

export function isSame(a: Identity | null | undefined, b: Identity | null | undefined): boolean {
  return !!a && !!b && a.pid === b.pid && a.start === b.start;
}

export function identityOf({ pid, start }: Identity): Identity {
  return { pid, start };
}
