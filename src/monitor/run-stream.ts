// The connection that carries a run's open model request: what the kernel and the relay count on it.
import type { Activity } from '../core/activity';
import { messageOf } from '../core/errors';
import { type Limits, STREAM_LIMITS } from '../core/limits';
import type { RunRecord } from '../core/record';
import { openRequests } from '../core/sight';
import { requestCarriers, sightStream, type StreamSight, type Traffic } from '../core/stream';
import { readTraffic } from '../system/sockets';
import type { ControllerLine } from './controller-line';

export type KernelReading = Awaited<ReturnType<typeof readTraffic>> | { failure: string };

/** Reading the counters starts a program, so it is done only when a request has been quiet, and for all runs at once. */
export function readKernel(): Promise<KernelReading> {
  return readTraffic().catch((error: unknown) => ({ failure: messageOf(error).split('\n')[0] ?? '' }));
}

const SLOWEST_LOOK = 10_000;
const FASTEST_LOOK = 250;

export class RunStream {
  /** A limit has expired, and waits only to know whether a stream is live. */
  awaited = false;
  private reading: { at: number; own: Traffic[]; relayed: Traffic[] } | null = null;
  private blind: string | null = null;
  private bypassed = false;

  get notes(): string[] {
    const bypass =
      'The model request bypasses the relay (plain HTTP or NO_PROXY), so it cannot be reset and stream limits are off.';
    const blind = `TCP counters cannot be read (${this.blind ?? ''}), so a dead stream shows only as no progress.`;
    return [...(this.bypassed ? [bypass] : []), ...(this.blind === null ? [] : [blind])];
  }

  /** When the counters are next wanted, if a request is open. `lastLook` is when they were last read for any run. */
  wantedAt(activity: Activity, { limits, afterTurn }: RunRecord, warnSilence: number, lastLook: number): number {
    const newest = openRequests(activity).at(-1);
    if (newest === undefined) return Infinity;
    if (this.awaited && this.blind === null) return lastLook + FASTEST_LOOK;
    const shortest = Math.min(warnSilence || Infinity, afterTurn === null ? Infinity : 4000, ...spansOf(limits));
    const every = Math.max(FASTEST_LOOK, Math.min(SLOWEST_LOOK, shortest / 4));
    const quietSince = limits.streamTimeout ? newest : Math.max(newest, activity.lastProgress);
    const routine = Math.max(quietSince + every / 2, lastLook + every);
    const crossing = (this.sight(activity)?.quietSince ?? newest) + warnSilence;
    return crossing > lastLook ? Math.min(routine, Math.max(crossing + 50, lastLook + 1000)) : routine;
  }

  async look(
    kernel: KernelReading,
    record: RunRecord,
    line: ControllerLine,
    pids: number[],
    hasTools: boolean,
  ): Promise<void> {
    const own = 'of' in kernel ? kernel.of(pids) : null;
    const answer = record.relay ? await line.order({ kind: 'traffic' }).catch(() => null) : [];
    const tunnels = Array.isArray(answer) ? answer : [];
    // Tools inherit the relay. Where the kernel cannot say whose a connection is, it is the harness's only if no tool runs.
    const relayed = tunnels.filter(({ port }) => (own ? own.some((socket) => socket.port === port) : !hasTools));
    const direct = (own ?? []).filter(({ port }) => !tunnels.some((tunnel) => tunnel.port === port));
    this.blind = 'failure' in kernel && relayed.length === 0 ? kernel.failure : null;
    this.reading = answer ? { at: 'at' in kernel ? kernel.at : Date.now(), own: direct, relayed } : null;
  }

  /** Whether the open requests' connections have been looked for within `age`. */
  isKnown(age: number, now: number): boolean {
    return this.blind === null && now - (this.reading?.at ?? 0) <= age;
  }

  sight(activity: Activity): StreamSight | null {
    const found = this.carriers(activity);
    return found && sightStream(found.carriers, found.since, found.at);
  }

  /** The relay's connections that carry open requests, and when they were seen. */
  relayed(activity: Activity, relay: boolean): { carriers: Traffic[]; at: number } | null {
    const found = this.carriers(activity);
    if (!found || !relay || found.carriers.length === 0) return null;
    this.bypassed = !found.carriers[0]?.exchange;
    return this.bypassed ? null : { carriers: found.carriers.filter((carrier) => carrier.exchange), at: found.at };
  }

  /** After a reset or a change of clock, what was seen no longer holds. */
  forget(): void {
    this.reading = null;
  }

  private carriers(activity: Activity): { carriers: Traffic[]; since: number; at: number } | null {
    const { reading } = this;
    const requests = openRequests(activity);
    const since = requests[0];
    if (!reading || since === undefined || reading.at < (requests.at(-1) ?? 0)) return null;
    return { carriers: requestCarriers([...reading.relayed, ...reading.own], since), since, at: reading.at };
  }
}

function spansOf(limits: Limits): number[] {
  const deferrable = [limits.idleTimeout, limits.exitAfterInactivity].flatMap((limit) => limit ?? []);
  return [...STREAM_LIMITS.flatMap((name) => limits[name] ?? []), ...deferrable];
}
