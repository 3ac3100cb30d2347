import { connectToMonitor, type MonitorClient } from '../protocol/client';
import { Disconnected } from '../protocol/connection';
import { thisProgram } from '../protocol/helpers';
import { AGAIN, retry } from '../protocol/retry';

const TRIES = 5;

/** Talks to the monitor, and starts over with the next one if it dies meanwhile. */
export function ask<T>(talk: (monitor: MonitorClient) => Promise<T>, tries = TRIES): Promise<T> {
  return retry<T>({ first: 5, longest: 100 }, async ({ failures }) => {
    const monitor = await connectToMonitor(thisProgram());
    try {
      return await talk(monitor);
    } catch (error) {
      if (error instanceof Disconnected && failures + 1 < tries) return AGAIN;
      throw error;
    } finally {
      monitor.close();
    }
  });
}
