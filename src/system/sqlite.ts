// Read-only SQLite queries, in a process of their own: Node 20 has no SQLite, and we ship no native code.
import { type ChildProcessByStdio, spawn } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import * as z from 'zod/mini';
import { JsonLines } from './json-lines';

/** Answers each line `{path, queries: [[sql, ...parameters]]}` with `{rows}` or `{error}`, under Bun or Node 22. */
const SCRIPT = `
  const open = (path) => process.versions.bun
    ? new (require('bun:sqlite').Database)(path, { readonly: true })
    : new (require('node:sqlite').DatabaseSync)(path, { readOnly: true });
  require('node:readline').createInterface({ input: process.stdin }).on('line', (line) => {
    const { path, queries } = JSON.parse(line);
    let db;
    try {
      db = open(path);
      db.exec('PRAGMA busy_timeout = 1000; BEGIN');
      console.log(JSON.stringify({ rows: queries.flatMap(([sql, ...values]) => db.prepare(sql).all(...values)) }));
    } catch (error) {
      console.log(JSON.stringify({ error: error.code === 'ERR_UNKNOWN_BUILTIN_MODULE' ? 'it needs Node 22' : error.message }));
    }
    db?.close();
  });`;

const answerSchema = z.object({ rows: z.optional(z.array(z.unknown())), error: z.optional(z.string()) });
const PATIENCE = 10_000;
const KEPT_IDLE = 30_000;

export type Query = [sql: string, ...parameters: (string | number)[]];

/** Asks one thing at a time. The process ends when its stdin closes, so it cannot outlive its owner. */
export class SqliteReader {
  private child: ChildProcessByStdio<Writable, Readable, null> | null = null;
  private answer: (answer: z.infer<typeof answerSchema>) => void = () => undefined;
  private queue: Promise<unknown> = Promise.resolve();
  private rest: NodeJS.Timeout | undefined;

  /** `runtime` is Node, or a program compiled with Bun, which `BUN_BE_BUN` turns into Bun itself. */
  constructor(public runtime: string) {}

  query(path: string, queries: Query[]): Promise<unknown[]> {
    const rows = this.queue.then(() => this.ask(path, queries));
    this.queue = rows.catch(() => undefined);
    return rows;
  }

  private async ask(path: string, queries: Query[]): Promise<unknown[]> {
    clearTimeout(this.rest);
    if (this.child?.spawnfile !== this.runtime) this.close();
    const timer = setTimeout(() => this.child?.kill('SIGKILL'), PATIENCE);
    const { rows, error } = await new Promise<z.infer<typeof answerSchema>>((resolve) => {
      this.answer = resolve;
      (this.child ??= this.start()).stdin.write(`${JSON.stringify({ path, queries })}\n`);
    });
    clearTimeout(timer);
    this.rest = setTimeout(() => this.close(), KEPT_IDLE).unref();
    if (!rows) throw new Error(error ?? 'its reader gave no answer');
    return rows;
  }

  close(): void {
    this.child?.stdin.end();
    this.child = null;
  }

  private start() {
    const env = { BUN_BE_BUN: '1', ELECTRON_RUN_AS_NODE: '1' };
    const child = spawn(this.runtime, ['-e', SCRIPT], { env, stdio: ['pipe', 'pipe', 'ignore'], windowsHide: true });
    const lines = new JsonLines({
      row: (row) => this.answer(answerSchema.safeParse(row).data ?? {}),
      skipped: ({ cause }) => this.answer({ error: `its reader's answer was refused: ${cause}` }),
    });
    const fail = () => {
      if (this.child !== child) return;
      this.child = null;
      this.answer({ error: 'its reader ended' });
    };
    child.stdout.on('data', (chunk: Buffer) => lines.push(chunk));
    child.stdin.on('error', fail);
    return child.on('error', fail).on('close', fail);
  }
}
