// The records of runs that Stallwatch did not start.
import { basename } from 'node:path';
import type { Moment } from '../../core/model/deadline';
import type { Holding } from '../../core/model/hosted';
import { identityOf, isSame } from '../../core/model/identity';
import { newRecord, type RunRecord } from '../../core/model/record';
import { plainText } from '../../core/model/text';
import { findDescriptor } from '../../harnesses/descriptors';
import { newRunId } from '../../store/records';
import { multiplexerOf } from '../../system/markers';
import { here } from '../../system/place';
import type { ProcessInfo } from '../../system/process-reader';
import { reader } from '../../system/processes';
import type { Placed } from '../discovery/placement';

/** A tool can start in the same tick of the clock as its session. */
const BIRTH_SLACK = 1000;

export function nameRun(harness: string, cwd: string): string {
  return plainText([harness, basename(cwd)].filter(Boolean).join('-'), 100);
}

export function recordProcess(info: ProcessInfo, harness: string, now: Moment): RunRecord {
  const record = watchedRecord(
    harness,
    reader.cwd(info.pid) ?? '',
    Math.floor(now.wall - (now.elapsed - info.born)),
    now,
  );
  return {
    ...record,
    name: harness === 'other' ? plainText(info.name, 100) : record.name,
    born: info.born,
    top: identityOf(info),
    multiplexer: multiplexerOf(reader.environment(info.pid)),
  };
}

/** For a session in a shared server that no client's run holds. */
export function recordSession({ harness, session }: Placed, since: number, now: Moment): RunRecord {
  return watchedRecord(harness.name, session.cwd, Math.min(since, now.wall), now);
}

/** What a controller needs of a run's session in a shared server. */
export function holdingOf({ session, sure, clients }: Placed, { top, hosted }: RunRecord, now: Moment): Holding {
  const { ref, marks, worker, beganAt } = session;
  const born = hosted.find((each) => each.ref.session === ref.session)?.born;
  const processes = [...(worker ? [worker] : []), ...clients.filter((client) => !isSame(client, top))].map(identityOf);
  return { ref, sure, marks, born: born ?? Math.floor(now.elapsed - (now.wall - beganAt) - BIRTH_SLACK), processes };
}

function watchedRecord(harness: string, cwd: string, startedAt: number, now: Moment): RunRecord {
  const grace = findDescriptor(harness)?.grace;
  return newRecord({
    phase: 'watched',
    id: newRunId(),
    name: nameRun(harness, cwd),
    harness,
    origin: 'discovered',
    cwd,
    place: here(),
    startedAt,
    born: now.elapsed - (now.wall - startedAt),
    ...(grace && { grace }),
  });
}
