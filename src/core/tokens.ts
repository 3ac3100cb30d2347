import type * as z from 'zod/mini';
import type { tokensSchema } from './seen';

export type Tokens = z.infer<typeof tokensSchema>;

export const NO_TOKENS: Readonly<Tokens> = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

export function addTokens(a: Tokens, b: Tokens, sign: 1 | -1 = 1): Tokens {
  return {
    input: a.input + sign * b.input,
    output: a.output + sign * b.output,
    cacheRead: a.cacheRead + sign * b.cacheRead,
    cacheWrite: a.cacheWrite + sign * b.cacheWrite,
  };
}

/** What `--max-tokens` counts. */
export function spentTokens(tokens: Tokens): number {
  return tokens.input + tokens.output + tokens.cacheWrite;
}
