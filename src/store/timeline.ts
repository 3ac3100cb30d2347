// A run's timeline: a line that gives the format, then one JSON array an entry. Only the monitor appends to it.
import { appendFileSync } from 'node:fs';
import * as z from 'zod/mini';
import { interventionSchema } from '../core/model/facts';
import { NO_SLOT, type SlottedEntry, SPAN_KINDS } from '../core/model/timeline';
import { attempt, statOf } from '../system/files';
import { readFirstRow, readJsonLines } from '../system/json-lines';
import { runFile } from './paths';

/** About 300,000 entries. Past it a timeline takes no more. */
const LARGEST_TIMELINE = 16 * 2 ** 20;

/** Format 1's lines are the same, but have no facts. */
const FORMAT = 2;
const newerSchema = z.object({ format: z.number().check(z.gt(FORMAT)) });

const lineSchema = z.union([
  z.tuple([
    z.enum(SPAN_KINDS),
    z.number(),
    z.number(),
    z.string(),
    z.boolean(),
    z.number(),
    z.optional(interventionSchema),
  ]),
  z.tuple([z.literal('sample'), z.number(), z.number(), z.number(), z.number()]),
]);

function toLine({ entry, slot }: SlottedEntry): z.infer<typeof lineSchema> {
  if (entry.kind === 'sample') return ['sample', entry.at, entry.tokens, entry.cpuPercent, entry.rssBytes];
  const { kind, start, end, name, error = false, fact } = entry;
  const line = [kind, Math.round(start), Math.round(end - start), name, error, slot] as const;
  return fact ? [...line, fact] : [...line];
}

function fromLine(line: z.infer<typeof lineSchema>): SlottedEntry {
  if (line[0] === 'sample') {
    return {
      entry: { kind: 'sample', at: line[1], tokens: line[2], cpuPercent: line[3], rssBytes: line[4] },
      slot: NO_SLOT,
    };
  }
  const [kind, start, length, name, error, slot, fact] = line;
  return { entry: { kind, name, start, end: start + length, ...(error && { error }), ...(fact && { fact }) }, slot };
}

/** False if the timeline takes no more: it is full, or a newer Stallwatch's. */
export function appendTimeline(id: string, entries: SlottedEntry[]): boolean {
  const path = runFile(id, 'timeline');
  const size = statOf(path)?.size ?? 0;
  if (size >= LARGEST_TIMELINE) return false;
  if (size > 0 && newerSchema.safeParse(readFirstRow(path)).success) return false;
  // Each line brings its own beginning, so that one cut short by a full disk spoils no other.
  const lines = entries.map((entry) => `\n${JSON.stringify(toLine(entry))}`).join('');
  appendFileSync(path, (size === 0 ? JSON.stringify({ format: FORMAT }) : '') + lines, { mode: 0o600 });
  return true;
}

export function readTimeline(id: string): SlottedEntry[] {
  const entries: SlottedEntry[] = [];
  const row = (value: unknown) => {
    const line = lineSchema.safeParse(value).data;
    if (line) entries.push(fromLine(line));
  };
  attempt(() => readJsonLines(runFile(id, 'timeline'), { row, skipped: () => undefined }));
  return entries;
}
