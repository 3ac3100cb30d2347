// What the kernel and the relay count on a run's connections.
import type { Traffic } from '../../core/activity/stream';
import type { Happening } from '../../core/judge/observation';
import type { ProcessTrack } from '../../core/judge/processes';
import { messageOf } from '../../core/model/errors';
import { readTraffic } from '../../system/sockets';

export type KernelReading = Awaited<ReturnType<typeof readTraffic>> | { failure: string };

/** Reading the counters starts a program, so it is done only when a request has been quiet, and for all runs at once. */
export function readKernel(): Promise<KernelReading> {
  return readTraffic().catch((error: unknown) => ({ failure: messageOf(error).split('\n')[0] ?? '' }));
}

/** `tunnels` are the relay's connections, or null if it did not answer. */
export function sortTraffic(
  kernel: KernelReading,
  tunnels: Traffic[] | null,
  { harnessPids, serverPids, tools }: ProcessTrack,
): Happening {
  const sockets = 'of' in kernel ? kernel.of(harnessPids) : null;
  // Tools inherit the relay. Where the kernel cannot say whose a connection is, it is the harness's only if no tool runs.
  const relayed = (tunnels ?? []).filter(({ port }) =>
    sockets ? sockets.some((socket) => socket.port === port) : tools.count === 0 && serverPids.length === 0,
  );
  const own = (sockets ?? []).filter(({ port }) => !tunnels?.some((tunnel) => tunnel.port === port));
  return {
    type: 'traffic',
    reading: tunnels && {
      at: 'at' in kernel ? kernel.at : Date.now(),
      own,
      relayed,
      shared: 'of' in kernel ? kernel.of(serverPids) : [],
    },
    failure: 'failure' in kernel && relayed.length === 0 ? kernel.failure : null,
  };
}
