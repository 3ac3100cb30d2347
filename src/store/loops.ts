import { type Loop, LOOP_FORMAT, loopSchema } from '../core/model/loop';
import { replaceFile } from '../system/files';
import { upgradeLoop } from './format-1';
import { readStored, readUnchecked, upgrade } from './formats';
import { makeFolder, runFile, runFolder } from './paths';

const FORMAT = { version: LOOP_FORMAT, schema: loopSchema, upgrades: { 1: upgradeLoop } };

export function writeLoop(loop: Loop): void {
  makeFolder(runFolder(loop.id));
  replaceFile(runFile(loop.id, 'loop'), JSON.stringify(loop));
}

export function readLoop(id: string): Loop | null {
  const loop = readStored(runFile(id, 'loop'), FORMAT);
  const record = loop ? undefined : readUnchecked(runFile(id, 'record'));
  if (record === undefined) return loop;
  return upgrade(FORMAT, { format: 1, record, seen: readUnchecked(runFile(id, 'account')) }, runFile(id, 'account'));
}
