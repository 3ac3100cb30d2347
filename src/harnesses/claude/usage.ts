// Claude Code's tokens. A compaction's requests leave no row, and show only in the totals that it writes as it exits.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod/mini';
import type { Emit } from '../../core/model/events';
import { addTokens, NO_TOKENS, type Tokens } from '../../core/model/tokens';
import { attempt } from '../../system/files';
import { readJsonLines } from '../../system/json-lines';
import { count, parseRow, timeOf } from '../rows';

const text = z.nullish(z.string());
const counts = {
  input_tokens: count,
  output_tokens: count,
  cache_read_input_tokens: count,
  cache_creation_input_tokens: count,
};
export const billedSchema = z.object({
  id: z.optional(z.string()),
  model: text,
  usage: z.nullish(z.object({ ...counts, iterations: z.optional(z.unknown()) })),
});
const iterationsSchema = z.array(z.object({ ...counts, type: text, model: text }));
const replySchema = z.object({ timestamp: text, message: billedSchema });
const totalsSchema = z.object({
  modelUsage: z.record(
    z.string(),
    z.object({ inputTokens: count, outputTokens: count, cacheReadInputTokens: count, cacheCreationInputTokens: count }),
  ),
});

/** The steps of a message that its own totals leave out. */
const BILLED_APART = new Set(['advisor_message', 'compaction']);

export class UsageReader {
  /** What the last totals came to, and the time of the last message before them. They go on across a resume. */
  private settled = { tokens: NO_TOKENS, at: -Infinity };
  /** The messages since then, but for the latest, whose usage each of its rows repeats. */
  private earlier = NO_TOKENS;
  private readonly latest: { id?: string; tokens: Tokens; at: number } = { tokens: NO_TOKENS, at: -Infinity };
  private model: string | null | undefined;
  private compactedAt: number | null = null;
  private delegated = false;

  constructor(private readonly path: string) {}

  message({ id, model, usage }: z.infer<typeof billedSchema>, at: number, emit: Emit): void {
    if (!usage) return;
    let tokens = tokensOf(usage);
    emit({ type: 'usage', id, model, tokens, at });
    if (tokens.output > 0) this.model = model;
    const { iterations } = usage;
    if (Array.isArray(iterations) && iterations.length > 1) {
      for (const [index, step] of (parseRow(iterationsSchema, iterations).data ?? []).entries()) {
        if (!BILLED_APART.has(step.type ?? '')) continue;
        emit({ type: 'usage', id: id && `${id}/${index}`, model: step.model ?? model, tokens: tokensOf(step), at });
        tokens = addTokens(tokens, tokensOf(step));
      }
    }
    const { latest } = this;
    if (id === undefined || id !== latest.id) this.earlier = addTokens(this.earlier, latest.tokens);
    latest.id = id;
    latest.tokens = tokens;
    latest.at = at;
  }

  noteCompaction(at: number): void {
    this.compactedAt = at;
  }

  noteSubagent(): void {
    this.delegated = true;
  }

  /** Counts what the totals hold beyond every row. They have no time, so it is dated by the compaction: a resumed run must not take it for its own. */
  totals(row: unknown, emit: Emit): void {
    const models = totalsSchema.safeParse(row).data?.modelUsage;
    if (!models) return;
    const total = Object.values(models).reduce<Tokens>((sum, used) => {
      const { inputTokens: input, outputTokens: output, cacheReadInputTokens: cacheRead } = used;
      return addTokens(sum, { input, output, cacheRead, cacheWrite: used.cacheCreationInputTokens });
    }, NO_TOKENS);
    const at = this.compactedAt;
    const subagents = at === null ? null : (this.countSubagents() ?? (this.delegated ? null : NO_TOKENS));
    if (at !== null && subagents) {
      const known = [this.settled.tokens, this.earlier, this.latest.tokens, subagents];
      const tokens = known.reduce((rest, part) => addTokens(rest, part, -1), total);
      // Totals that fall short of the rows cover some other stretch.
      if (Math.min(...Object.values(tokens)) >= 0)
        emit({ type: 'usage', id: `compaction/${at}`, model: this.model, tokens, at });
    }
    this.settled = { tokens: total, at: this.latest.at };
    this.earlier = NO_TOKENS;
    this.latest.tokens = NO_TOKENS;
    this.compactedAt = null;
    this.delegated = false;
  }

  /** What subagents have used since the last totals, or null if their transcripts cannot be read. */
  private countSubagents(): Tokens | null {
    const folder = join(this.path.replace(/\.jsonl$/, ''), 'subagents');
    const sum = new UsageReader('');
    const row = (value: unknown) => {
      const reply = parseRow(replySchema, value).data;
      const at = timeOf(reply?.timestamp, Infinity);
      if (reply && at > this.settled.at) sum.message(reply.message, at, () => undefined);
    };
    const read = attempt(() => {
      const names = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((name) =>
        name.endsWith('.jsonl'),
      );
      for (const name of names) readJsonLines(join(folder, name), { row, skipped: () => undefined }, () => true);
      return names.length > 0;
    });
    return read ? addTokens(sum.earlier, sum.latest.tokens) : null;
  }
}

function tokensOf(usage: Record<keyof typeof counts, number>): Tokens {
  return {
    input: usage.input_tokens,
    output: usage.output_tokens,
    cacheRead: usage.cache_read_input_tokens,
    cacheWrite: usage.cache_creation_input_tokens,
  };
}
