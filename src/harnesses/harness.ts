// What an adapter provides. Adding a harness is one file that fills in `Harness`, and a line each in `programs.ts` and `all.ts`.
import * as z from 'zod/mini';
import type { Event } from '../core/events';
import type { ProcessInfo, Environment } from '../system/process-reader';
import type { HarnessName } from './programs';

/** `thread` tells apart the conversations in one file or database. */
export type Emit = (event: Event, thread?: string) => void;

/** `ignored` is a row that we know to say nothing, and `unknown` one of a type that we have not met. */
export type Reading = 'read' | 'ignored' | 'unknown' | { bad: string };

export interface RowReader {
  /** `now` is the time to give a row that has none. */
  read(row: unknown, emit: Emit, now: number): Reading;
  /** Called when no more rows are at hand. */
  flush?(emit: Emit): void;
}

export interface Format {
  name: string;
  recognises(row: unknown): boolean;
  createReader(path: string): RowReader;
  /** For records that are not a file of JSON lines. */
  createFeed?(record: RecordRef, since: number, sink: (row: unknown) => void): Feed;
}

/** Where rows come from. */
export interface Feed {
  /** There are rows that have not been handed over yet. */
  readonly behind: boolean;
  readonly modifiedAt: number | null;
  /** Hands over what is new, and says whether anything was. Throws if it cannot be read. */
  poll(): boolean;
  close?(): void;
}

export interface RecordRef {
  path: string;
  /** The session's id, or a subagent's. A feed that finds its own sessions keeps their ids here. */
  session: string;
  /** The process that writes it, while that lives. */
  writer?: HarnessProcess;
}

/** One running harness, however many wrappers it has. */
export interface HarnessProcess {
  /** The outermost wrapper first. */
  chain: ProcessInfo[];
  startedAt: number;
  cwd: string | null;
  env: Environment;
  home: string;
  /** When another of the same harness was last seen in the same folder. Infinity while one is. */
  rivalSeenAt: number;
}

export interface Located {
  /** The records that it writes now, the main session's first. */
  records: RecordRef[];
  /** What the harness says of itself apart from its records. */
  status?: Event;
}

/** Called at each sample, and a `last` time when the process has gone. It may remember what it has found. */
export type Locator = (now: number, last: boolean) => Located;

export interface Harness {
  name: HarnessName;
  isHeadless(args: string[]): boolean;
  /** In a terminal, it can ask for approval without leaving a record. */
  asksUnseen: boolean;
  /** Its records are matched by folder and time, so two in one folder cannot be told apart. */
  matchedByFolder: boolean;
  records?: {
    format: Format;
    createLocator(process: HarnessProcess): Locator;
    resume(session: string): string[];
  };
  /** The variables, as `NAME=value`, that it gives its tools. */
  tags?(pids: number[], sessions: string[]): string[];
}

export const typedRow = z.object({ type: z.string() });
export const epochMs = z.number().check(z.gte(0), z.lte(1e14));
/** One that is left out is 0. One that is no number makes its row bad, since a silent 0 would be a false total. */
export const count = z.pipe(
  z.nullish(z.number().check(z.gte(0), z.lte(1e12))),
  z.transform((value) => value ?? 0),
);

/** The time of a row, or `now` if it has none. */
export function timeOf(timestamp: string | null | undefined, now: number): number {
  return (timestamp && Date.parse(timestamp)) || now;
}

const compiled = new WeakMap<z.ZodMiniType, z.ZodMiniType>();

/** Parses by code generated for the schema, which is several times as fast. A replay parses a million rows. */
export function parseRow<Row>(schema: z.ZodMiniType<Row>, row: unknown) {
  if (!compiled.has(schema)) compiled.set(schema, z.compile(schema));
  return (compiled.get(schema) as z.ZodMiniType<Row>).safeParse(row);
}

/** Parses a row and hands it on. One that does not fit is bad, and the cause names the field but not its value. */
export function readWith<Row>(schema: z.ZodMiniType<Row>, row: unknown, use: (row: Row) => void): Reading {
  const parsed = parseRow(schema, row);
  if (!parsed.success) {
    const field = parsed.error.issues[0]?.path.join('.');
    return { bad: field ? `its "${field}" is missing or not as expected` : 'it is not a JSON object' };
  }
  use(parsed.data);
  return 'read';
}
