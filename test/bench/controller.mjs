import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { CLI, NODE } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';
import { cpuShares, median, peer, race, row, rssOf, time } from './measure.mjs';

export async function deadline(box) {
  const harness = box.fake(
    `process.on('SIGTERM', () => { console.log(performance.timeOrigin + performance.now(), process.env.STALLWATCH_DEADLINE); process.exit(); }); stay();`,
  );
  const lateness = (command) => async () => {
    const child = box.spawn(command);
    const due = performance.timeOrigin + performance.now() + 600;
    await child.closed;
    const [signalled, own] = child.out.split(' ').map(Number);
    return signalled - (own || due);
  };
  const [ours, theirs] = await race(21, [
    lateness([NODE, CLI, 'run', '--ttl', '600ms', '--', ...harness]),
    lateness(['timeout', '0.6', ...harness]),
  ]);
  row('Deadline to signal, median', ours, 'ms', { limit: 5, against: 'GNU timeout', theirs });
}

export async function start(box) {
  const pm2 = peer('pm2');
  if (pm2) time(box, [pm2, 'ping']);
  const [ours, bare, theirs] = await race(21, [
    () => time(box, [NODE, CLI, 'run', '--', 'true']),
    () => time(box, [NODE, '-e', '0']),
    () =>
      pm2
        ? [time(box, [pm2, 'start', '/bin/true', '--no-autorestart', '-s']), time(box, [pm2, 'delete', 'all', '-s'])][0]
        : 0,
  ]);
  row('`run -- true`', ours, 'ms', { limit: 3 * bare, against: '`node -e 0`', theirs: bare });
  row('`run -- true`', ours, 'ms', { limit: theirs / 2, against: '`pm2 start`', theirs });
}

export async function idle(box) {
  const pm2 = peer('pm2');
  if (pm2) time(box, [pm2, 'start', '/bin/sleep', '-s', '--', '1000']);
  const { controllerPid } = await box.json('show', await box.detach(['--ttl', '1h'], ['sleep', '1000']));
  const pids = [controllerPid, ...(pm2 ? [Number(box.read('../home/.pm2/pm2.pid'))] : [])];
  await sleep(20_000);
  const [cpu, theirCpu] = await cpuShares(pids, 40);
  const [rss, theirRss] = pids.map(rssOf);
  row('An idle controller, memory', rss, 'MiB', { limit: 45, against: "pm2's daemon", theirs: theirRss });
  row('An idle controller, CPU', cpu, '%', { limit: 0.035, against: "pm2's daemon", theirs: theirCpu });
}

export async function relay(box) {
  const echo = net.createServer({ noDelay: true }, (socket) => socket.on('error', () => undefined).pipe(socket));
  await once(echo.listen(0, '127.0.0.1'), 'listening');
  const { port } = echo.address();
  await box.detach(['--relay'], ['sh', '-c', 'echo $HTTPS_PROXY > proxy; exec sleep 1000']);
  const proxy = new URL(await until(() => box.read('proxy').trim()));
  const headers = { 'proxy-authorization': `Basic ${btoa(`${proxy.username}:${proxy.password}`)}` };
  const [, relayed] = await once(
    http.request({ host: '127.0.0.1', port: proxy.port, method: 'CONNECT', path: `127.0.0.1:${port}`, headers }).end(),
    'connect',
  );
  const sockets = [relayed, net.connect(port, '127.0.0.1')];
  const trips = [[], []];
  for (let round = 0; round < 500; round++, await sleep(5)) {
    for (const [index, socket] of sockets.entries()) {
      const began = performance.now();
      socket.setNoDelay().write(Buffer.alloc(200));
      await once(socket, 'data');
      trips[index].push(performance.now() - began);
    }
  }
  for (const socket of sockets) socket.destroy();
  echo.close();
  row("The relay's delay to a chunk, one way", (median(trips[0]) - median(trips[1])) / 2, 'ms', { limit: 2 });
}
