// A run's timeline: a line that gives the format, then one JSON array an entry. Only the monitor appends to it.
import { appendFileSync } from 'node:fs';
import * as z from 'zod/mini';
import { FORMAT } from '../core/record';
import { SPAN_KINDS, type TimelineEntry } from '../core/timeline';
import { attempt, statOf } from '../system/files';
import { readJsonLines } from '../system/json-lines';
import { runFile } from './paths';

/** About 300,000 entries. Past it a timeline takes no more. */
const LARGEST_TIMELINE = 16 * 2 ** 20;

/** `source` numbers the file whose replay gave the entry, or is -1. */
export interface StoredEntry {
  entry: TimelineEntry;
  source: number;
}

const lineSchema = z.union([
  z.tuple([z.enum(SPAN_KINDS), z.number(), z.number(), z.string(), z.boolean(), z.number()]),
  z.tuple([z.literal('sample'), z.number(), z.number(), z.number(), z.number()]),
]);

function toLine({ entry, source }: StoredEntry): z.infer<typeof lineSchema> {
  if (entry.kind === 'sample') return ['sample', entry.at, entry.tokens, entry.cpuPercent, entry.rssBytes];
  return [
    entry.kind,
    Math.round(entry.start),
    Math.round(entry.end - entry.start),
    entry.name,
    entry.error ?? false,
    source,
  ];
}

function fromLine(line: z.infer<typeof lineSchema>): StoredEntry {
  if (line[0] === 'sample') {
    return {
      entry: { kind: 'sample', at: line[1], tokens: line[2], cpuPercent: line[3], rssBytes: line[4] },
      source: -1,
    };
  }
  const [kind, start, length, name, error, source] = line;
  return { entry: { kind, name, start, end: start + length, ...(error && { error }) }, source };
}

/** False if the timeline is full. */
export function appendTimeline(id: string, entries: StoredEntry[]): boolean {
  const path = runFile(id, 'timeline');
  const size = statOf(path)?.size ?? 0;
  if (size >= LARGEST_TIMELINE) return false;
  // Each line brings its own beginning, so that one cut short by a full disk spoils no other.
  const lines = entries.map((entry) => `\n${JSON.stringify(toLine(entry))}`).join('');
  appendFileSync(path, (size === 0 ? JSON.stringify({ format: FORMAT }) : '') + lines, { mode: 0o600 });
  return true;
}

export function readTimeline(id: string): StoredEntry[] {
  const entries: StoredEntry[] = [];
  const row = (value: unknown) => {
    const line = lineSchema.safeParse(value).data;
    if (line) entries.push(fromLine(line));
  };
  attempt(() => readJsonLines(runFile(id, 'timeline'), { row, skipped: () => undefined }));
  return entries;
}
