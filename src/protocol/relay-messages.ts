// Between a run's relay and its controller, which connects to the relay's own port with the credential.
import type { Traffic } from '../core/activity/stream';
import type { Identity } from '../core/model/identity';
import type { Secrets } from '../store/records';

/** The user name in a relay's address. */
export const RELAY_USER = 'stallwatch';

export type RelaySecret = NonNullable<Secrets['relay']>;

/** The port and credential to serve again, if any, and when the run began. A relay answers with those that it serves. */
export interface RelayTask {
  secret: RelaySecret | null;
  born: number;
}

export interface RelayRequests {
  traffic(params: object): Traffic[];
  /** Whether there was a connection from that port. */
  reset(params: { port: number }): boolean;
  /** Names processes to stay for, since an environment cannot always be read. */
  serve(params: { processes: Identity[] }): null;
}
