import { connect } from 'node:net';
import { UserError } from '../core/model/errors';
import type { RunRecord } from '../core/model/record';
import { Connection } from '../protocol/connection';
import { startHelper, tell, thisProgram } from '../protocol/helpers';
import { RELAY_USER, type RelayRequests, type RelaySecret, type RelayTask } from '../protocol/relay-messages';
import { AGAIN, retry } from '../protocol/retry';
import { attempt } from '../system/files';
import { RELAY_COMMAND } from '../system/own-name';
import type { Environment } from '../system/process-reader';
import { upstreamOf } from './proxies';

const ANSWERS_WITHIN = 1000;

/** A controller's connection to its run's relay, which it starts again on the same port whenever that has gone. */
export class RelayLink {
  private connection: Connection | null = null;

  /** `env` is the user's. */
  constructor(
    private readonly record: RunRecord,
    private readonly env: Environment,
    readonly secret: RelaySecret,
  ) {
    void retry({ first: 20, longest: 1000 }, async (backoff) => {
      this.connection = await greet(secret);
      if (this.connection) await this.connection.closed;
      else if (await startRelay(this.record, this.env, secret)) backoff.reset();
      return AGAIN;
    });
  }

  static async start(record: RunRecord, env: Environment): Promise<RelayLink> {
    const secret = await startRelay(record, env, null);
    if (!secret) throw new UserError('The relay could not be started.');
    return new RelayLink(record, env, secret);
  }

  environment(): Environment {
    const url = `http://${RELAY_USER}:${this.secret.credential}@127.0.0.1:${this.secret.port}`;
    return { HTTPS_PROXY: url, https_proxy: url };
  }

  /** Null if the relay does not answer. */
  request<M extends keyof RelayRequests>(
    method: M,
    params: Parameters<RelayRequests[M]>[0],
  ): Promise<ReturnType<RelayRequests[M]> | null> {
    return new Promise((resolve) => {
      if (!this.connection) return resolve(null);
      setTimeout(resolve, ANSWERS_WITHIN, null);
      this.connection.request<ReturnType<RelayRequests[M]>>(method, params).then(resolve, () => resolve(null));
    });
  }
}

async function startRelay(record: RunRecord, env: Environment, secret: RelaySecret | null) {
  const options = { talks: true, env: upstreamOf(env, record) };
  const relay = attempt(() => startHelper(thisProgram(), [RELAY_COMMAND], options));
  return relay && tell<RelaySecret>(relay, { secret, born: record.born } satisfies RelayTask);
}

/** The relay answers the credential with an empty line. */
function greet({ port, credential }: RelaySecret): Promise<Connection | null> {
  const socket = connect(port, '127.0.0.1').on('error', () => undefined);
  const headers = `Host: relay\r\nConnection: Upgrade\r\nUpgrade: ${RELAY_USER}\r\nAuthorization: ${credential}`;
  socket.write(`GET / HTTP/1.1\r\n${headers}\r\n\r\n`);
  return new Promise((resolve) => {
    socket.once('data', () => resolve(new Connection(socket, () => null))).once('close', () => resolve(null));
  });
}
