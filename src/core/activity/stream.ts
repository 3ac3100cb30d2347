// Picks a model request's connection out of a harness's sockets, from byte counts alone.
import type { Note } from '../model/facts';
import { STREAM_LIMITS } from '../model/limits';
import type { RunRecord } from '../model/record';
import type { Activity } from './activity';
import { openRequests, openThreads, type StreamSigns } from './signs';

/** One TCP connection, as the kernel or the relay counts it. Times are epoch ms. */
export interface Traffic {
  /** The harness's own port. */
  port: number;
  sent: number;
  lastSentAt: number;
  lastReceivedAt: number;
  /** The latest upload and whether its answer has begun. Only the relay can tell. */
  exchange?: { startedAt: number; uploadedAt: number; answered: boolean };
}

/** A row can be stamped this long after the upload that it announces. */
const STAMP_SLACK = 1500;
/** A model request carries the whole conversation, so beside it telemetry and MCP calls are small. */
export const SMALL_SHARE = 1 / 4;

/** The connections that may carry a request opened at `since`, the likeliest first. An idle pooled one is not among them. */
export function requestCarriers(connections: Traffic[], since: number): Traffic[] {
  const used = usedSince(connections, since);
  used.sort((a, b) => b.sent - a.sent);
  return used.filter(({ sent }) => sent >= (used[0]?.sent ?? 0) * SMALL_SHARE);
}

function usedSince(connections: Traffic[], since: number): Traffic[] {
  return connections.filter(({ sent, lastSentAt }) => sent > 0 && lastSentAt >= since - STAMP_SLACK);
}

/** The harness's connections at one moment: those that go through the relay, and its others. */
export interface TrafficReading {
  at: number;
  own: Traffic[];
  relayed: Traffic[];
  /** Those of a shared server. Any that is in use may be the run's, and none may be reset. */
  shared: Traffic[];
}

export interface Stream {
  /** Null after a reset, sleep or a change of clock, when what was seen no longer holds. */
  reading: TrafficReading | null;
  /** Why the counters cannot be read. */
  failure: string | null;
  bypassed: boolean;
  /** The first upload that was seen of the request that was opened then. A later one is another attempt. */
  firstUpload: { opened: number; at: number } | null;
  /** A limit has expired, and waits only to know whether a stream is live. */
  awaited: boolean;
}

const SLOWEST_LOOK = 10_000;
const FASTEST_LOOK = 250;
const REFUSED_WITHIN = 2000;
/** The kernel tells times in ticks, so an answer can seem a little older than its upload. */
const COUNTER_STEP = 20;
/** Doubling, with room for jitter. */
const BACKOFF_GROWTH = 2.5;
const LONGEST_BACKOFF = 300_000;

export function newStream(): Stream {
  return { reading: null, failure: null, bypassed: false, firstUpload: null, awaited: false };
}

export function takeTraffic(stream: Stream, reading: TrafficReading | null, failure: string | null): void {
  stream.reading = reading;
  stream.failure = failure;
}

/** Whether the open requests' connections have been looked for within `age`. */
export function isStreamKnown({ reading, failure }: Stream, age: number, now: number): boolean {
  return failure === null && now - (reading?.at ?? 0) <= age;
}

export function findStreamSigns(stream: Stream, activity: Activity): StreamSigns | null {
  const found = findCarriers(stream, activity);
  if (!found) return null;
  const lastReceivedAt = Math.max(...found.carriers.map((carrier) => carrier.lastReceivedAt));
  const lastSentAt = Math.max(...found.carriers.map((carrier) => carrier.lastSentAt));
  const backoff = guessBackoff(stream, activity, lastSentAt, lastReceivedAt);
  return { seenAt: found.at, quietSince: Math.max(found.since, lastSentAt, lastReceivedAt), lastReceivedAt, backoff };
}

/**
 * Some harnesses record no back-off. One looks like this: the request has been sent again, was answered at once, and nothing
 * followed. Each wait is about as long as all before it.
 */
function guessBackoff(stream: Stream, activity: Activity, sentAt: number, receivedAt: number): number {
  const [request, another] = openThreads(activity).flatMap((thread) => thread.request ?? []);
  if (!request || another) return 0;
  const { opened, since } = request;
  if (stream.firstUpload?.opened !== opened) stream.firstUpload = { opened, at: sentAt };
  const resent = since - opened > STAMP_SLACK || sentAt - stream.firstUpload.at > STAMP_SLACK;
  const refused = receivedAt >= sentAt - COUNTER_STEP && receivedAt - sentAt <= REFUSED_WITHIN;
  return resent && refused ? Math.min(LONGEST_BACKOFF, BACKOFF_GROWTH * (sentAt - opened)) : 0;
}

/** The relay's connections that carry open requests, and when they were seen. */
export function findRelayed(stream: Stream, activity: Activity): { carriers: Traffic[]; at: number } | null {
  const found = findCarriers(stream, activity);
  return found?.carriers[0]?.exchange
    ? { carriers: found.carriers.filter(({ exchange }) => exchange), at: found.at }
    : null;
}

/** That a request has bypassed the relay stands until another is seen to take it. */
export function findStreamNotes(stream: Stream, activity: Activity, relay: boolean): Note[] {
  if (relay && findCarriers(stream, activity)) stream.bypassed = !findRelayed(stream, activity);
  const notes: Note[] = stream.bypassed ? [{ is: 'relay-bypassed' }] : [];
  return stream.failure === null ? notes : [...notes, { is: 'no-counters', why: stream.failure }];
}

/** When the counters are next wanted, if a request is open. `lastLook` is when they were last read for any run. */
export function findNextLook(
  { stream, activity }: { stream: Stream; activity: Activity },
  { limits, afterTurn }: RunRecord,
  warnSilence: number,
  lastLook: number,
): number {
  const newest = openRequests(activity).at(-1);
  if (newest === undefined) return Infinity;
  if (stream.awaited && stream.failure === null) return lastLook + FASTEST_LOOK;
  const spans = [...STREAM_LIMITS, 'idleTimeout' as const, 'exitAfterInactivity' as const].flatMap(
    (name) => limits[name] ?? [],
  );
  const shortest = Math.min(warnSilence || Infinity, afterTurn === null ? Infinity : 4000, ...spans);
  const every = Math.max(FASTEST_LOOK, Math.min(SLOWEST_LOOK, shortest / 4));
  const quietSince = limits.streamTimeout ? newest : Math.max(newest, activity.lastProgress);
  const routine = Math.max(quietSince + every / 2, lastLook + every);
  const crossing = (findStreamSigns(stream, activity)?.quietSince ?? newest) + warnSilence;
  return crossing > lastLook ? Math.min(routine, Math.max(crossing + 50, lastLook + 1000)) : routine;
}

function findCarriers(
  { reading }: Stream,
  activity: Activity,
): { carriers: Traffic[]; since: number; at: number } | null {
  const requests = reading ? openRequests(activity) : [];
  const since = requests[0];
  if (!reading || since === undefined || reading.at < (requests.at(-1) ?? 0)) return null;
  const carriers = [
    ...requestCarriers([...reading.relayed, ...reading.own], since),
    ...usedSince(reading.shared, since),
  ];
  return carriers.length > 0 ? { carriers, since, at: reading.at } : null;
}
