import { connectToMonitor, type MonitorClient } from '../protocol/client';
import { Disconnected } from '../protocol/connection';
import { thisProgram } from '../protocol/helpers';

const TRIES = 5;

/** Talks to the monitor, and starts over with the next one if it dies meanwhile. */
export async function ask<T>(talk: (monitor: MonitorClient) => Promise<T>, tries = TRIES): Promise<T> {
  const monitor = await connectToMonitor(thisProgram());
  try {
    return await talk(monitor);
  } catch (error) {
    if (error instanceof Disconnected && tries > 1) return await ask(talk, tries - 1);
    throw error;
  } finally {
    monitor.close();
  }
}
