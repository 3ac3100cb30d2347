import { closeSync, openSync, readSync } from 'node:fs';
import { attempt, statOf } from './files';

export interface SkippedLine {
  line: number;
  cause: string;
  /** Its beginning. */
  head: string;
  oversize: boolean;
}

export interface RowSink {
  row(value: unknown, line: number): void;
  skipped(line: SkippedLine): void;
}

export const LONGEST_LINE = 128 * 2 ** 20;
const HEAD = 64 * 1024;
const NEWLINE = 10;
const CLOSING_BRACE = 125;
/** Shared by every read, so a sink must not itself read a file of lines. */
const buffer = Buffer.allocUnsafe(2 ** 20);

/** Cuts bytes into JSON rows. A line may arrive in pieces, split anywhere. */
export class JsonLines {
  private pieces: Buffer[] = [];
  /** How many bytes of the line in hand have come. */
  length = 0;
  /** The head of a line that has passed the limit, whose rest is being dropped. */
  private oversize: string | null = null;

  constructor(
    private readonly sink: RowSink,
    public line = 1,
  ) {}

  push(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; start = end + 1, end = chunk.indexOf(NEWLINE, start)) {
      if (this.length === 0) this.parse(chunk.toString('utf8', start, end));
      else {
        this.keep(chunk.subarray(start, end));
        this.end();
      }
      this.line++;
    }
    if (start < chunk.length) this.keep(chunk.subarray(start));
  }

  /** Takes a last line that has no newline, if it is a whole object already. */
  settle(): void {
    const last = this.pieces.at(-1);
    if (last?.findLast((byte) => byte > 32) !== CLOSING_BRACE || this.length > buffer.length) return;
    const rows = parseLeniently(Buffer.concat(this.pieces).toString());
    if (!rows) return;
    this.pieces = [];
    this.length = 0;
    for (const row of rows) this.sink.row(row, this.line);
  }

  /** Ends the line in hand, whole or not. */
  end(): void {
    const { oversize: head, pieces, line } = this;
    this.pieces = [];
    this.length = 0;
    this.oversize = null;
    if (head === null) this.parse(Buffer.concat(pieces).toString());
    else this.sink.skipped({ line, cause: 'it is longer than 128 MiB', head, oversize: true });
  }

  private keep(piece: Buffer): void {
    this.length += piece.length;
    if (this.oversize !== null) return;
    this.pieces.push(Buffer.from(piece));
    if (this.length <= LONGEST_LINE) return;
    this.oversize = Buffer.concat(this.pieces, HEAD).toString();
    this.pieces = [];
  }

  private parse(text: string): void {
    const { sink, line } = this;
    // A failed parse is slow, and garbage comes by the million.
    const value = /^\s*[{[]/.test(text) ? parseOrUndefined(text) : undefined;
    if (value !== undefined) return sink.row(value, line);
    const rows = parseLeniently(text);
    for (const row of rows ?? []) sink.row(row, line);
    // The parser's own message would quote the line, which may hold a prompt or a key.
    if (!rows) sink.skipped({ line, cause: 'it is not a JSON object', head: text.slice(0, HEAD), oversize: false });
  }
}

function parseOrUndefined(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Reads a blank line, a byte order mark, a trailing comma, and rows appended to one that had no newline. */
function parseLeniently(line: string): unknown[] | undefined {
  const text = line.trim().replace(/(?<=\}) ?,$/, '');
  if (text === '') return [];
  if (!text.startsWith('{') || !text.endsWith('}')) return undefined;
  const one = parseOrUndefined(text);
  if (one) return [one];
  const mended = text.replace(/\}\s*\{"/g, '},{"').replace(/, ?(?=[}\]]+$)/, '');
  return mended === text ? undefined : (parseOrUndefined(`[${mended}]`) as unknown[] | undefined);
}

/** Reads a file or a pipe to its end, or until `wanted` says no more. Throws if it cannot be read. */
export function readJsonLines(path: string, sink: RowSink, wanted = () => true, chunk = buffer.length): void {
  const lines = new JsonLines(sink);
  const fd = openSync(path, 'r');
  try {
    for (let size; wanted() && (size = readSync(fd, buffer, 0, chunk, null)) > 0;) lines.push(buffer.subarray(0, size));
  } finally {
    closeSync(fd);
  }
  lines.end();
}

const HEAD_CHUNK = 4096;

/** Undefined if the file cannot be read, or has yet to hold a whole row. */
export function readFirstRow(path: string): unknown {
  let first: unknown;
  const sink = { row: (row: unknown) => (first ??= row), skipped: () => undefined };
  attempt(() => readJsonLines(path, sink, () => first === undefined, HEAD_CHUNK));
  return first;
}

/** So much is read at a time, so that one huge or fast file cannot hold up the rest. */
const BYTES_A_POLL = 8 * 2 ** 20;
const FINGERPRINT = 4096;

/** Follows a file as it is appended to, holding no descriptor between polls. */
export class Tail {
  size = 0;
  /** When the file was last written, or null while it is not there. */
  modifiedAt: number | null = null;
  private offset: number;
  /** The last bytes read. If they are no longer in place, the file has been truncated or replaced. */
  private fingerprint = Buffer.alloc(0);
  private lines: JsonLines;

  /** It may begin `from` an earlier `position`. */
  constructor(
    readonly path: string,
    private readonly sink: RowSink & { restart(): void },
    from = { offset: 0, line: 1 },
  ) {
    this.offset = from.offset;
    this.lines = new JsonLines(sink, from.line);
  }

  /** The beginning of the first line that has not been handed over. */
  get position(): { offset: number; line: number } {
    return { offset: this.offset - this.lines.length, line: this.lines.line };
  }

  /** Whether there is more to read than the last poll took. */
  get behind(): boolean {
    return this.modifiedAt !== null && this.offset < this.size;
  }

  /** Reads what is new, and says whether anything was. Throws if the file is there and cannot be read. */
  poll(): boolean {
    const stats = statOf(this.path);
    if (stats && stats.mtimeMs === this.modifiedAt && stats.size === this.offset) return false;
    this.modifiedAt = stats?.mtimeMs ?? null;
    this.size = stats?.size ?? 0;
    if (!stats) return false;
    try {
      if (!stats.isFile()) throw new Error('it is not a file');
      this.read();
    } catch (error) {
      this.modifiedAt = null;
      throw error;
    }
    return true;
  }

  private read(): void {
    const fd = openSync(this.path, 'r');
    try {
      const readAt = (position: number, length: number) =>
        buffer.subarray(0, readSync(fd, buffer, 0, length, position));
      const { fingerprint } = this;
      const kept = readAt(this.offset - fingerprint.length, fingerprint.length).equals(fingerprint);
      if (!kept || this.size < this.offset) this.restart();
      // Nothing is read past the size that was seen, so that `modifiedAt` is no earlier than any line.
      for (const stop = Math.min(this.size, this.offset + BYTES_A_POLL); this.offset < stop;) {
        const chunk = readAt(this.offset, Math.min(buffer.length, stop - this.offset));
        if (chunk.length === 0) break;
        this.offset += chunk.length;
        this.fingerprint = Buffer.concat([this.fingerprint, chunk.subarray(-FINGERPRINT)]).subarray(-FINGERPRINT);
        this.lines.push(chunk);
      }
    } finally {
      closeSync(fd);
    }
    if (!this.behind) this.lines.settle();
  }

  private restart(): void {
    this.offset = 0;
    this.fingerprint = Buffer.alloc(0);
    this.lines = new JsonLines(this.sink);
    this.sink.restart();
  }
}
