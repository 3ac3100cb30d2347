// What the kernel and the relay count on a run's connections.
import type { Traffic } from '../../core/activity/stream';
import type { Happening } from '../../core/judge/observation';
import { messageOf } from '../../core/model/errors';
import { readTraffic } from '../../system/sockets';

export type KernelReading = Awaited<ReturnType<typeof readTraffic>> | { failure: string };

/** Reading the counters starts a program, so it is done only when a request has been quiet, and for all runs at once. */
export function readKernel(): Promise<KernelReading> {
  return readTraffic().catch((error: unknown) => ({ failure: messageOf(error).split('\n')[0] ?? '' }));
}

/** `tunnels` are the relay's connections, or null if it did not answer. `pids` are the harness's own. */
export function sortTraffic(
  kernel: KernelReading,
  tunnels: Traffic[] | null,
  pids: number[],
  hasTools: boolean,
): Happening {
  const sockets = 'of' in kernel ? kernel.of(pids) : null;
  // Tools inherit the relay. Where the kernel cannot say whose a connection is, it is the harness's only if no tool runs.
  const relayed = (tunnels ?? []).filter(({ port }) =>
    sockets ? sockets.some((socket) => socket.port === port) : !hasTools,
  );
  const own = (sockets ?? []).filter(({ port }) => !tunnels?.some((tunnel) => tunnel.port === port));
  return {
    type: 'traffic',
    reading: tunnels && { at: 'at' in kernel ? kernel.at : Date.now(), own, relayed },
    failure: 'failure' in kernel && relayed.length === 0 ? kernel.failure : null,
  };
}
