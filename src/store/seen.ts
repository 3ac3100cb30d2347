import { type Seen, seenSchema } from '../core/seen';
import { replaceFile } from '../system/files';
import { runFile } from './paths';
import { readStored } from './records';

export function writeSeen(id: string, seen: Seen): void {
  replaceFile(runFile(id, 'seen'), JSON.stringify(seen));
}

export function readSeen(id: string): Seen | null {
  return readStored(runFile(id, 'seen'), seenSchema);
}
