// How a run ends: every change to a record's cause, stop and end goes through `advanceEnding`.
import { type EndReason, isLimitReason, type RunRecord } from './record';
import type { Evidence } from './account';

export const EXIT = { limit: 124, failure: 125, cannotRun: 126, notFound: 127, stopped: 143 } as const;

export type EndingEvent =
  /** A limit expired or someone asked. `forceDue` is when asking turns to force. */
  | { type: 'stop'; reason: EndReason; limit: number | null; forceDue: number }
  /** The top process went, with no signal from us unless a stop came first. */
  | {
      type: 'gone';
      reason: 'exited' | 'hangup' | 'lost' | 'failed-to-start';
      exitCode: number | null;
      signal: string | null;
    }
  /** The stop's last scan is done. */
  | { type: 'swept'; forced: boolean; survivors: number; exitCode: number | null; signal: string | null };

type Ending = Pick<RunRecord, 'cause' | 'stopping' | 'end'>;

/** The first cause wins, and a run has one end. A stop that comes after it is for the leftovers. */
export function advanceEnding({ cause, stopping, end }: Ending, event: EndingEvent, now: number): Ending {
  switch (event.type) {
    case 'stop':
      return {
        cause: cause ?? { reason: event.reason, at: now, limit: event.limit },
        stopping: { due: Math.min(stopping?.due ?? Infinity, event.forceDue), asked: stopping?.asked ?? [] },
        end,
      };
    case 'gone':
      if (cause) return { cause, stopping, end };
      return {
        cause: { reason: event.reason, at: now, limit: null },
        stopping,
        end: { at: now, exitCode: event.exitCode, signal: event.signal, forced: false, survivors: 0 },
      };
    case 'swept':
      if (!stopping) return { cause, stopping, end };
      return {
        cause,
        stopping: null,
        end: end ?? {
          at: now,
          exitCode: event.exitCode,
          signal: event.signal,
          forced: event.forced,
          survivors: event.survivors,
        },
      };
  }
}

/** Whether a stop ended the run. A harness can also go by itself when its terminal closes. */
export function wasStopped({ cause, stopping, sweeps }: RunRecord): boolean {
  const reason = cause?.reason ?? '';
  return isLimitReason(reason) || reason === 'stopped' || (reason === 'hangup' && (stopping !== null || sweeps > 0));
}

/** What `run` exits with. `own` is the harness's code, or 128 + its signal. */
export function exitCodeFor(reason: string, own: number): number {
  if (isLimitReason(reason)) return EXIT.limit;
  return reason === 'stopped' || reason === 'hangup' ? EXIT.stopped : own;
}

/** The ending in numbers, as `key=value` pairs. */
export function formatForensics(record: RunRecord, evidence: Evidence | null): string {
  const { sinceLife, sinceProgress } = evidence ?? {};
  const values = {
    reason: record.cause?.reason,
    limit: record.cause?.limit ?? undefined,
    runAge: record.cause ? Math.max(0, record.cause.at - record.startedAt) : undefined,
    sinceLife,
    sinceProgress,
    lifeAheadOfProgress: sinceLife === undefined || sinceProgress === undefined ? undefined : sinceProgress - sinceLife,
    inFlight: evidence?.inFlight,
    inFlightFor: evidence?.inFlightFor,
    liveChildren: evidence?.liveChildren,
    slept: record.slept,
    takeovers: record.takeovers,
    forced: Number(record.end?.forced ?? false),
    survivors: record.end?.survivors ?? 0,
    unreadable: !evidence || evidence.unreadable ? 1 : undefined,
  };
  return Object.entries(values)
    .flatMap(([key, value]) =>
      value === undefined ? [] : `${key}=${typeof value === 'number' ? Math.round(value) : value}`,
    )
    .join(' ');
}
