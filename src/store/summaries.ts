// The history's index: a line for each closed run, with what filters, names and totals need.
// It is only a cache. A run that it lacks is read from its own files, and only the monitor writes it.
import { appendFileSync } from 'node:fs';
import * as z from 'zod/mini';
import { tokensSchema } from '../core/model/tokens';
import { attempt, readText, replaceFile, statOf } from '../system/files';
import { PATHS } from './paths';

const summarySchema = z.object({
  format: z.literal(1),
  id: z.string(),
  name: z.string(),
  harness: z.string(),
  cwd: z.string(),
  reason: z.string(),
  startedAt: z.number(),
  endedAt: z.number(),
  tokens: tokensSchema,
  /** Each session's harness, id and last row's time. */
  sessions: z.array(z.tuple([z.string(), z.string(), z.number()])),
});
export type Summary = z.infer<typeof summarySchema>;

/** By id. */
export function readIndex(wanted: (line: string) => boolean = () => true): Map<string, Summary> {
  const schema = z.compile(summarySchema);
  const lines = (readText(PATHS.index) ?? '').split('\n').filter((line) => line !== '' && wanted(line));
  const summaries = lines.flatMap((line) => attempt(() => schema.parse(JSON.parse(line))) ?? []);
  return new Map(summaries.map((summary) => [summary.id, summary]));
}

/** Each line brings its own beginning, so that one cut short by a full disk spoils no other. */
export function addToIndex(summaries: Summary[]): void {
  const lines = summaries.map((summary) => `\n${JSON.stringify(summary)}`);
  if (lines.length > 0) attempt(() => appendFileSync(PATHS.index, lines.join(''), { mode: 0o600 }));
}

export function removeFromIndex(ids: Set<string>): void {
  const lines = ids.size > 0 ? readText(PATHS.index)?.split('\n') : undefined;
  const kept = lines?.filter((line) => !ids.has(/"id":"(\w+)"/.exec(line)?.[1] ?? ''));
  if (kept) attempt(() => replaceFile(PATHS.index, kept.join('\n')));
}

/** The time of the last row of a session that a closed run has counted, if any run has closed since `since`. */
export function findCountedUntil(harness: string, session: string, since: number): number {
  if ((statOf(PATHS.index)?.mtimeMs ?? -Infinity) < since) return -Infinity;
  const entries = [...readIndex((line) => line.includes(JSON.stringify(session))).values()].flatMap(
    ({ sessions }) => sessions,
  );
  return Math.max(...entries.flatMap(([name, id, until]) => (name === harness && id === session ? until : [])));
}
