import type { Moment } from '../core/model/deadline';
import { isSame } from '../core/model/identity';
import { testForHost } from '../harnesses/recognise';
import { liveRecords, readRecord } from '../store/records';
import { attempt } from '../system/files';
import { multiplexerOf, sparedMarker } from '../system/markers';
import type { ProcessInfo } from '../system/process-reader';
import { ancestorsOf, reader, self } from '../system/processes';
import { isSharedServer } from '../system/shared-servers';

/** The run that this process is inside, and when it is due if it has a deadline. */
export function findOuterRun(now: Moment): { id: string | null; due: number | null } | null {
  const { STALLWATCH_RUN: id, STALLWATCH_DEADLINE: deadline, STALLWATCH_END_REASON: inFinally } = process.env;
  const marker = reader.marker(process.pid);
  if (inFinally || (!id && !deadline && marker === null)) return null;

  const live = liveRecords();
  const outer = live.find((run) => marker !== null && run.marker === marker) ?? live.find((run) => run.id === id);
  if (!outer) {
    // The outer run has another state folder, or else it is over and these variables have outlived it.
    const left = Number(deadline) - now.wall;
    return left > 0 && !(id && attempt(() => readRecord(id))) ? { id: null, due: now.elapsed + left } : null;
  }
  // A server or an editor that a run started passes its markers to what the user opens there later.
  if (outer.marker !== null && marker === sparedMarker(outer.marker)) return null;
  const above = ancestorsOf(self());
  const top = above.findIndex((ancestor) => isSame(ancestor, outer.top));
  const between = top === -1 ? above.filter((ancestor) => ancestor.born >= outer.born) : above.slice(0, top);
  const isShared = (info: ProcessInfo, argv = () => reader.argv(info.pid)) =>
    isSharedServer(info, argv) || testForHost(info, argv) !== null;
  if (between.some((ancestor) => isShared(ancestor))) return null;
  if (top === -1 && ![outer.multiplexer, ''].includes(multiplexerOf(process.env))) return null;
  return { id: outer.id, due: outer.deadline?.due ?? null };
}
