import * as z from 'zod/mini';

/** `input` excludes cached tokens, and `output` includes reasoning. */
export const tokensSchema = z.object({
  input: z.number(),
  output: z.number(),
  cacheRead: z.number(),
  cacheWrite: z.number(),
});
export type Tokens = z.infer<typeof tokensSchema>;

/** What one session has used of one model. `session` is its key in the account. */
export const usageSchema = z.object({ session: z.number(), model: z.nullable(z.string()), tokens: tokensSchema });
export type Usage = z.infer<typeof usageSchema>;

export const NO_TOKENS: Readonly<Tokens> = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

export function addTokens(a: Tokens, b: Tokens, sign: 1 | -1 = 1): Tokens {
  return {
    input: a.input + sign * b.input,
    output: a.output + sign * b.output,
    cacheRead: a.cacheRead + sign * b.cacheRead,
    cacheWrite: a.cacheWrite + sign * b.cacheWrite,
  };
}

export function totalTokens(parts: { tokens: Tokens }[]): Tokens {
  return parts.reduce((sum, { tokens }) => addTokens(sum, tokens), NO_TOKENS);
}

/** What `--max-tokens` counts. */
export function spentTokens(tokens: Tokens): number {
  return tokens.input + tokens.output + tokens.cacheWrite;
}
