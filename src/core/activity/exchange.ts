// Follows the requests on one tunnelled connection from the sizes and times of its chunks, without reading them.
import type { Traffic } from './stream';

export interface Meter {
  traffic: Traffic;
  /** Whether the connection is TLS, once its first byte has told. */
  tls: boolean | null;
  /** How many more bytes may come straight after the upload and be the protocol's own, not an answer. */
  allowance: number;
}

const TLS_HANDSHAKE = 0x16;
/** Session tickets follow the handshake, and come to about 600 bytes. */
const AFTER_HANDSHAKE = 700;
/** HTTP/2's window updates, pings and their answers. */
const CONTROL_FRAMES = 100;
const OWN_BYTES_WITHIN = 1000;

export function newMeter(port: number): Meter {
  return { traffic: { port, sent: 0, lastSentAt: 0, lastReceivedAt: 0 }, tls: null, allowance: 0 };
}

export function noteUpload(meter: Meter, chunk: Uint8Array, now: number): void {
  const { traffic } = meter;
  const { exchange } = traffic;
  meter.tls ??= chunk[0] === TLS_HANDSHAKE;
  const control = meter.tls && chunk.length < CONTROL_FRAMES;
  if (meter.tls && traffic.lastReceivedAt === 0) {
    // Still the handshake. One that is never answered is a request with no first byte.
    traffic.exchange = { startedAt: now, uploadedAt: now, answered: false };
    meter.allowance = Infinity;
  } else if (!exchange || meter.allowance === Infinity || (exchange.answered && !control)) {
    meter.allowance = !meter.tls ? 0 : meter.allowance === Infinity ? AFTER_HANDSHAKE : CONTROL_FRAMES;
    traffic.exchange = { startedAt: now, uploadedAt: now, answered: false };
    traffic.sent = 0;
  } else if (control) return;
  else exchange.uploadedAt = now;
  traffic.sent += chunk.length;
  traffic.lastSentAt = now;
}

export function noteDownload(meter: Meter, length: number, now: number): void {
  const { exchange } = meter.traffic;
  meter.traffic.lastReceivedAt = now;
  if (!exchange || meter.allowance === Infinity) return;
  meter.allowance -= length;
  exchange.answered ||= meter.allowance < 0 || now - exchange.uploadedAt > OWN_BYTES_WITHIN;
}
