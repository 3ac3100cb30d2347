// Copilot CLI's tokens. It records each request's, or in older versions only the output, with totals at exit.
import * as z from 'zod/mini';
import type { Emit } from '../../core/model/events';
import { addTokens, NO_TOKENS, type Tokens } from '../../core/model/tokens';
import { count } from '../rows';

const text = z.nullish(z.string());
const counts = { inputTokens: count, outputTokens: count, cacheReadTokens: count, cacheWriteTokens: count };
const countsSchema = z.object(counts);
const requestSchema = z.object({ ...counts, model: text, apiCallId: text });

export const recordSchema = z.object({ usage: requestSchema });
export const compactionSchema = z.object({ compactionTokensUsed: z.nullish(requestSchema) });
export const messageSchema = z.object({ model: text, outputTokens: count });
export const totalsSchema = z.object({
  modelMetrics: z.nullish(z.record(z.string(), z.object({ usage: countsSchema }))),
});

export class UsageReader {
  private itemised = false;
  /** By model: the totals at the last exit, and the output of the messages since. */
  private readonly totals = new Map<string, Tokens>();
  private readonly output = new Map<string, number>();

  record({ usage }: z.infer<typeof recordSchema>, at: number, emit: Emit): void {
    this.itemised = true;
    emit({ type: 'usage', id: usage.apiCallId ?? undefined, model: usage.model, tokens: tokensOf(usage), at });
  }

  /** Older versions leave a compaction out of their totals for each model, and so it is left out here. */
  compaction({ compactionTokensUsed: usage }: z.infer<typeof compactionSchema>, at: number, emit: Emit): void {
    if (this.itemised && usage) this.record({ usage }, at, emit);
  }

  message({ model, outputTokens: output }: z.infer<typeof messageSchema>, at: number, emit: Emit): void {
    if (this.itemised || output === 0) return;
    this.output.set(model ?? '', (this.output.get(model ?? '') ?? 0) + output);
    emit({ type: 'usage', model, tokens: { ...NO_TOKENS, output }, at });
  }

  exit({ modelMetrics }: z.infer<typeof totalsSchema>, at: number, emit: Emit): void {
    for (const [model, { usage }] of Object.entries(this.itemised ? {} : (modelMetrics ?? {}))) {
      const total = tokensOf(usage);
      const change = addTokens(total, this.totals.get(model) ?? NO_TOKENS, -1);
      const output = this.output.get(model) ?? 0;
      // After a resume the totals may go on or start again, which their output shows.
      const wentOn = change.output >= output && Object.values(change).every((each) => each >= 0);
      const tokens = wentOn ? change : total;
      this.totals.set(model, total);
      emit({ type: 'usage', model, tokens: { ...tokens, output: 0 }, at });
    }
    this.output.clear();
  }
}

/** Copilot CLI counts both caches inside `inputTokens`. */
function tokensOf(usage: z.infer<typeof countsSchema>): Tokens {
  const { inputTokens, outputTokens: output, cacheReadTokens: cacheRead, cacheWriteTokens: cacheWrite } = usage;
  return { input: Math.max(0, inputTokens - cacheRead - cacheWrite), output, cacheRead, cacheWrite };
}
