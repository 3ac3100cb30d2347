// A proxy on loopback that tunnels the harness's HTTPS, never decrypts it, and can reset one connection.
import { randomBytes, timingSafeEqual } from 'node:crypto';
import type { Socket } from 'node:net';
import { RequestError, Server } from 'proxy-chain';
import { getProxyForUrl } from 'proxy-from-env';
import { type Meter, newMeter, noteDownload, noteUpload } from '../core/activity/exchange';
import type { Traffic } from '../core/activity/stream';
import { RELAY_USER } from '../protocol/helpers';
import type { Secrets } from '../store/records';
import type { Environment } from '../system/process-reader';

type Secret = NonNullable<Secrets['relay']>;

// The library knows its own refusals by their class's name, which the bundle shortens.
Object.defineProperty(RequestError, 'name', { value: 'RequestError' });

export class Relay {
  private readonly tunnels = new Map<Socket, Meter>();

  private constructor(readonly secret: Secret) {}

  /** Serves `secret`'s port and credential, or new ones. `env` is the user's, whose own proxy lies beyond this one. */
  static async start(secret: Secret | null, env: Environment): Promise<Relay> {
    for (const name of Object.keys({ ...process.env, ...env }))
      if (/_proxy$/i.test(name)) process.env[name] = env[name] ?? '';
    const credential = secret?.credential ?? randomBytes(24).toString('hex');
    const server = new Server({
      host: '127.0.0.1',
      port: secret?.port ?? 0,
      prepareRequestFunction: ({ username, password, hostname, port, isHttp }) => ({
        requestAuthentication: username !== RELAY_USER || !matches(password, credential),
        upstreamProxyUrl: getProxyForUrl(`${isHttp ? 'http' : 'https'}://${hostname}:${port}`) || null,
      }),
    });
    await server.listen();
    const relay = new Relay({ port: server.port, credential });
    server.server.on('connection', (client: Socket) =>
      client.once('pipe', (remote: Socket) => relay.meter(client, remote)),
    );
    return relay;
  }

  environment(): Environment {
    const url = `http://${RELAY_USER}:${this.secret.credential}@127.0.0.1:${this.secret.port}`;
    return { HTTPS_PROXY: url, https_proxy: url };
  }

  /** The variables that name a provider whose traffic will not come this way. The monitor notices any other when it is used. */
  static findBypasses(env: Environment): string[] {
    const exempt = (env.no_proxy || env.NO_PROXY || '').split(/[,\s]+/).filter(Boolean);
    return Object.keys(env).filter((name) => {
      const url = /_(BASE_URL|API_BASE)$/.test(name) && URL.canParse(env[name] ?? '') ? new URL(env[name] ?? '') : null;
      return url && (url.protocol === 'http:' || exempt.some((host) => url.hostname.endsWith(host.replace(/^\*/, ''))));
    });
  }

  traffic(): Traffic[] {
    return [...this.tunnels.values()].map((meter) => meter.traffic);
  }

  /** A reset, and not a clean close, which a harness can take for the end of the answer. */
  reset(port: number): boolean {
    const client = [...this.tunnels.keys()].find((each) => each.remotePort === port);
    client?.resetAndDestroy();
    return client !== undefined;
  }

  /** Counts beside the pipes, which go on holding back a fast sender for a slow reader. */
  private meter(client: Socket, remote: Socket): void {
    if (!('setNoDelay' in remote)) return;
    const meter = newMeter(client.remotePort ?? 0);
    this.tunnels.set(client, meter);
    client.on('data', (chunk: Buffer) => noteUpload(meter, chunk, Date.now()));
    remote.on('data', (chunk: Buffer) => noteDownload(meter, chunk.length, Date.now()));
    remote.setNoDelay().prependOnceListener('error', () => client.destroyed || client.resetAndDestroy());
    client.once('close', () => {
      this.tunnels.delete(client);
      if (!client.readableEnded) remote.destroy();
    });
  }
}

function matches(given: unknown, credential: string): boolean {
  const [a, b] = [Buffer.from(String(given)), Buffer.from(credential)];
  return a.length === b.length && timingSafeEqual(a, b);
}
