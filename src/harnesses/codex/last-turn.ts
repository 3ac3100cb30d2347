// What the end of a rollout says of its last turn, without the cost of reading it all.
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { attempt } from '../../system/files';

export interface LastTurn {
  open: boolean;
  /** A thread can be resumed in another folder. */
  cwd?: string;
}

const WINDOW = 128 * 1024;
// Quotes inside a row's strings are escaped, so neither can be imitated by a tool's output.
const TURN_EDGE = /"timestamp":"([^"]+)"[^{\n]*"payload":\{"type":"(?:task|turn)_(started|complete|aborted)"/g;
const TURN_FOLDER = /"type":"turn_context","payload":\{[^{\n]*?"cwd":("(?:[^"\\]|\\.)*")/g;

/** A turn from before `since` died with an earlier server. */
export function readLastTurn(path: string, since: number): LastTurn {
  const { text, cut, writtenAt } = attempt(() => readEnd(path)) ?? { text: '', cut: false, writtenAt: 0 };
  const [, at = '', edge] = [...text.matchAll(TURN_EDGE)].at(-1) ?? [];
  const folder = [...text.matchAll(TURN_FOLDER)].at(-1)?.[1];
  return {
    // Little follows the end of a turn, so a window with neither edge lies inside one.
    open: edge ? edge === 'started' && Date.parse(at) >= since : cut && writtenAt >= since,
    cwd: (folder && attempt(() => String(JSON.parse(folder)))) ?? undefined,
  };
}

function readEnd(path: string) {
  const file = openSync(path, 'r');
  try {
    const { size, mtimeMs } = fstatSync(file);
    const buffer = Buffer.allocUnsafe(Math.min(size, WINDOW));
    const length = readSync(file, buffer, 0, buffer.length, size - buffer.length);
    return { text: buffer.toString('utf8', 0, length), cut: size > WINDOW, writtenAt: mtimeMs };
  } finally {
    closeSync(file);
  }
}
