// Picks a model request's connection out of a harness's sockets, from byte counts alone.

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

/** A record can be stamped this long after the upload that it announces. */
const STAMP_SLACK = 1500;
/** A model request carries the whole conversation, so beside it telemetry and MCP calls are small. */
export const SMALL_SHARE = 1 / 4;

/** The connections that may carry a request opened at `since`, the likeliest first. An idle pooled one is not among them. */
export function requestCarriers(connections: Traffic[], since: number): Traffic[] {
  const used = connections.filter(({ sent, lastSentAt }) => sent > 0 && lastSentAt >= since - STAMP_SLACK);
  used.sort((a, b) => b.sent - a.sent);
  return used.filter(({ sent }) => sent >= (used[0]?.sent ?? 0) * SMALL_SHARE);
}

/** What is known of the open request's connection at `seenAt`. */
export interface StreamSight {
  seenAt: number;
  /** The last byte either way: a new upload is a new attempt, whose silence starts afresh. */
  quietSince: number;
  lastReceivedAt: number;
}

export function sightStream(carriers: Traffic[], since: number, seenAt: number): StreamSight | null {
  if (carriers.length === 0) return null;
  const lastReceivedAt = Math.max(...carriers.map((carrier) => carrier.lastReceivedAt));
  const lastSentAt = Math.max(...carriers.map((carrier) => carrier.lastSentAt));
  return { seenAt, quietSince: Math.max(since, lastSentAt, lastReceivedAt), lastReceivedAt };
}
