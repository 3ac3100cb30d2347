// The CLI's own files. An upgrade may delete them at any time, so whatever lives long holds them open, loads its parts
// through those descriptors, and hands them to the helpers that it starts.
import { fstatSync, openSync, readFileSync, readSync } from 'node:fs';
import Module from 'node:module';
import { basename, dirname, join } from 'node:path';
import { attempt, listFolder } from './files';

/** Node's own way to run a script's text as a module. */
type Compiling = Module & { _compile(text: string, path: string): void };

/** Runs the script that the first argument names from its descriptor. Processes share its offset, so none is used. */
const FROM_DESCRIPTOR = `const fs = require('fs'), path = process.argv[1], fd = JSON.parse(process.env.STALLWATCH_CODE)[path];
const code = Buffer.alloc(fs.fstatSync(fd).size); fs.readSync(fd, code, 0, code.length, 0);
new (require('module'))(path)._compile(code.toString(), path);`;

let held: Record<string, number> = {};
const parts = new Map<string, unknown>();

export function thisScript(): string {
  return __filename;
}

export function holdCode(): void {
  if (Object.keys(held).length > 0) return;
  const handed = process.env.STALLWATCH_CODE;
  if (handed) held = JSON.parse(handed) as typeof held;
  // There, an open file would make the upgrade fail.
  if (handed || process.platform === 'win32') return;
  const names = new Set([
    basename(__filename),
    ...listFolder(dirname(__filename)).filter((name) => /\.cjs$/.test(name)),
  ]);
  for (const path of [...names].map((name) => join(dirname(__filename), name))) {
    attempt(() => (held[path] = openSync(path, 'r')));
  }
}

/** The build puts a call of this in the place of each part. */
export function loadPart(name: string): unknown {
  const path = join(dirname(__filename), name);
  if (!parts.has(path)) {
    const part = new Module(path) as Compiling;
    part._compile(readCode(path), path);
    parts.set(path, part.exports);
  }
  return parts.get(path);
}

function readCode(path: string): string {
  const fd = held[path];
  if (fd === undefined) return readFileSync(path, 'utf8');
  const code = Buffer.allocUnsafe(fstatSync(fd).size);
  return code.toString('utf8', 0, readSync(fd, code, 0, code.length, 0));
}

/** What a child needs to run this code from the files that are held, which may go even as it starts. Its `descriptors` are to begin at `first`. */
export function handCode(first: number): { flags: string[]; descriptors: number[]; env: object } | null {
  const files = Object.entries(held);
  if (files.length === 0) return null;
  const numbers = Object.fromEntries(files.map(([path], index) => [path, first + index]));
  return {
    flags: ['-e', FROM_DESCRIPTOR],
    descriptors: files.map(([, fd]) => fd),
    env: { STALLWATCH_CODE: JSON.stringify(numbers) },
  };
}
