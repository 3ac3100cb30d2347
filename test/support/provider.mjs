// A provider on loopback, and a fake harness that asks it through the relay. Plain bytes stand in for TLS.
import { once } from 'node:events';
import net from 'node:net';

/** Each request takes the next step, and the last repeats: `answer`, `nobyte`, `silent`, or `ping` until released. */
export async function startProvider(...steps) {
  const provider = { requests: 0, pings: 0, released: false };
  const sockets = new Set();
  const server = net.createServer((socket) => {
    sockets.add(socket.on('error', () => undefined));
    socket.once('data', () => {
      const step = steps[provider.requests++] ?? steps.at(-1);
      if (step === 'answer') socket.end('done');
      if (step === 'silent') socket.write('delta');
      if (step !== 'ping') return;
      const timer = setInterval(
        () => (provider.released ? socket.end('done') : (provider.pings++, socket.write('.'))),
        100,
      );
      socket.on('close', () => clearInterval(timer));
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => (server.close(), sockets.forEach((socket) => socket.destroy()));
  return Object.assign(provider, { port: server.address().port, close });
}

/** Defines `connect()` and `ask()`, which retries after a reset, for a fake harness. */
export const client = (port) => `
  const connect = () => new Promise((resolve, reject) => {
    if (!process.env.HTTPS_PROXY) return resolve(require('net').connect(${port}, '127.0.0.1'));
    const proxy = new URL(process.env.HTTPS_PROXY);
    const headers = { 'proxy-authorization': 'Basic ' + btoa(proxy.username + ':' + proxy.password) };
    require('http').request({ host: proxy.hostname, port: proxy.port, method: 'CONNECT', path: '127.0.0.1:${port}', headers })
      .on('connect', (response, socket) => resolve(socket)).on('error', reject).end();
  });
  async function ask() {
    for (;;) {
      emit('request-start');
      const socket = await connect();
      socket.resume().write(Buffer.alloc(20000, 'x'));
      const error = await new Promise((resolve) => socket.on('error', resolve).on('end', resolve));
      if (!error) return emit('request-end');
      fs.appendFileSync('errors', error.code + '\\n');
      emit('retry', { inMs: 0 });
    }
  }`;
