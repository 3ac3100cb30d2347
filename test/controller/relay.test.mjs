import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { upstreamOf } from '../../src/controller/proxies.ts';
import { client, startProvider } from '../support/provider.mjs';
import { LINUX, standing, useSandbox } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';

describe('the model stream', () => {
  const box = useSandbox();
  const servers = [];
  afterEach(() => servers.splice(0).forEach((server) => server.close()));

  const ONE_TURN = `emit('turn-start'); await ask(); emit('turn-end');`;
  async function start(steps, options, script = ONE_TURN, spawnOptions = undefined) {
    const provider = await startProvider(...steps);
    servers.push(provider);
    return { provider, id: await box.detach(options, box.fake(client(provider.port) + script), spawnOptions) };
  }
  const resets = ({ report }) => report.timeline.filter(({ kind }) => kind === 'reset').map(({ name }) => name);
  const tunnel = (proxy, port, credential = `${proxy.username}:${proxy.password}`) => {
    const headers = { 'proxy-authorization': `Basic ${btoa(credential)}` };
    return once(
      http
        .request({ host: proxy.hostname, port: proxy.port, method: 'CONNECT', path: `127.0.0.1:${port}`, headers })
        .end(),
      'connect',
    );
  };
  async function relayOf(env) {
    const id = await box.detach(['--relay'], ['sh', '-c', 'echo $HTTPS_PROXY > proxy; exec sleep 1000'], { env });
    return { id, proxy: new URL(await until(() => box.read('proxy').trim())) };
  }

  (LINUX ? it : it.skip)('tells keepalives from silence with no relay, and resets nothing', async () => {
    box.configure({ warnSilence: '2s' });
    const [alive, dead] = [await start(['ping'], []), await start(['silent'], [])];
    const alerted = await box.when(dead.id, (run) => standing(run).includes('silent-stream'));
    assert.deepEqual([alerted.waitingOn.what, dead.provider.requests], ['model, no bytes for', 1]);
    assert.deepEqual((await box.when(alive.id, (run) => run.waitingOn?.what === 'model, receiving')).alerts, []);
    assert.match((await box.cli(['retry', dead.id])).err, /needs the relay/);
  });

  it('resets a request on `retry`, and the run lives on', async () => {
    const { id, provider } = await start(['silent', 'answer'], ['--relay']);
    await until(() => provider.requests === 1);
    await box.ok(['retry', id]);
    const run = await box.ended(id);
    assert.deepEqual([run.end.exitCode, box.read('errors'), resets(run)], [0, 'ECONNRESET\n', ['retry on request']]);
  });

  for (const [step, flag] of [
    ['nobyte', '--first-byte-timeout'],
    ['silent', '--chunk-timeout'],
    ['ping', '--stream-timeout'],
  ]) {
    it(`mends "${step}" by ${flag}, and records the stage`, async () => {
      const run = await box.ended((await start([step, 'answer'], [flag, '1s'])).id);
      assert.deepEqual([run.end.exitCode, resets(run)], [0, [`${flag} 1s`]]);
    });
  }

  it('never resets keepalives, nor the quiet connection of a tool', async () => {
    const tool = `emit('turn-start'); emit('tool-start', { id: 1, name: 'Bash' });
      if (process.argv[2]) return (await connect()).on('error', () => fs.appendFileSync('errors', 'tool')).write(Buffer.alloc(90000));
      tool(process.execPath, process.argv[1], 'tool'); await cue('asked'); emit('tool-end', { id: 1 }); await ask();`;
    const { id, provider } = await start(
      ['silent', 'ping'],
      ['--first-byte-timeout', '1s', '--chunk-timeout', '1s'],
      tool,
    );
    await until(() => provider.requests === 1);
    box.cue('asked');
    await until(() => provider.pings > 35);
    assert.deepEqual([provider.requests, box.read('errors'), resets(await box.json('show', id))], [2, '', []]);
  });

  it('stops resetting after two in a row, and alerts', async () => {
    const { id, provider } = await start(['nobyte'], ['--first-byte-timeout', '500ms']);
    const run = await box.when(id, (each) => standing(each).includes('silent-stream'));
    assert.deepEqual([provider.requests, resets(run).length], [3, 2]);
  });

  (LINUX ? it : it.skip)('reports a request that bypasses the relay', async () => {
    const { id, provider } = await start(
      ['silent'],
      ['--chunk-timeout', '1s'],
      `; delete process.env.HTTPS_PROXY; ${ONE_TURN}`,
    );
    await box.when(id, (run) => /bypasses the relay/.test(run.notes.join()));
    assert.equal(provider.requests, 1);
  });

  it('says at the start which provider will bypass the relay', async () => {
    const env = {
      A_BASE_URL: 'http://a.test',
      B_BASE_URL: 'https://api.b.test',
      C_BASE_URL: 'https://c.test',
      NO_PROXY: '.b.test',
    };
    const { err } = await box.cli(['run', '--relay', '--', 'true'], { env });
    assert.deepEqual(err.match(/\w+_BASE_URL(?=.*bypass the relay)/g), ['A_BASE_URL', 'B_BASE_URL']);
  });

  it("takes only the run's credential, and a replaced controller serves the same", async () => {
    const provider = await startProvider('answer');
    servers.push(provider);
    const { id, proxy } = await relayOf();
    const status = (credential) =>
      tunnel(proxy, provider.port, credential).then(
        ([response, socket]) => (socket.destroy(), response.statusCode),
        () => null,
      );
    assert.deepEqual([await status('stallwatch:wrong'), await status(':'), await status()], [407, 407, 200]);
    const { controllerPid } = await box.json('show', id);
    process.kill(controllerPid, 'SIGKILL');
    await box.when(id, (run) => run.controllerPid !== controllerPid);
    await until(async () => (await status()) === 200);
  });

  it("goes through the user's own proxy, but for NO_PROXY", async () => {
    const asked = [];
    const upstream = http
      .createServer()
      .on('connect', (request, socket) => (asked.push(request.url), socket.end('HTTP/1.1 200 OK\r\n\r\n')));
    const direct = await startProvider('answer');
    const proxied = await startProvider('answer');
    servers.push(upstream, direct, proxied);
    await once(upstream.listen(0, '127.0.0.1'), 'listening');
    const { proxy } = await relayOf({
      https_proxy: `http://127.0.0.1:${upstream.address().port}`,
      NO_PROXY: `127.0.0.1:${direct.port}`,
    });
    for (const { port } of [direct, proxied]) (await tunnel(proxy, port))[1].destroy();
    assert.deepEqual(asked, [`127.0.0.1:${proxied.port}`]);
  });

  it('trusts an HTTPS proxy as the harness would, under its own name', async () => {
    const request = 'req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -subj /CN=localhost';
    execFileSync('openssl', request.split(' '), { cwd: box.project, stdio: 'ignore' });
    const upstream = https
      .createServer({ key: box.read('key.pem'), cert: box.read('ca.pem') })
      .on('connect', (_, socket) => socket.on('error', () => undefined).end('HTTP/1.1 200 OK\r\n\r\n'));
    servers.push(upstream);
    await once(upstream.listen(0, 'localhost'), 'listening');
    const { port } = upstream.address();
    const { proxy } = await relayOf({ https_proxy: `https://localhost:${port}`, NODE_EXTRA_CA_CERTS: 'ca.pem' });
    const [response, socket] = await tunnel(proxy, port);
    socket.destroy();
    assert.equal(response.statusCode, 200);
  });

  it('goes with its run though a hung provider keeps its half of a tunnel open', async () => {
    const held = [];
    const hung = net.createServer({ allowHalfOpen: true }, (socket) => held.push(socket.on('error', () => undefined)));
    servers.push(hung, { close: () => held.forEach((socket) => socket.destroy()) });
    await once(hung.listen(0, '127.0.0.1'), 'listening');
    const { id, proxy } = await relayOf();
    (await tunnel(proxy, hung.address().port))[1].end();
    await box.ok(['stop', id]);
    await until(() => box.processes().length === 0);
  });

  it("reads the user's proxy as the harness would", () => {
    const proxyOf = (env, harness = 'other') => upstreamOf(env, { harness, cwd: '/' }).https_proxy;
    assert.deepEqual(
      [
        proxyOf({ HTTPS_PROXY: 'a:1' }),
        proxyOf({ ALL_PROXY: 'socks5h://b' }),
        proxyOf({ https_proxy: '', all_proxy: 'c' }),
      ],
      ['http://a:1', 'socks5h://b', 'http://c'],
    );
    assert.deepEqual([proxyOf({ HTTP_PROXY: 'd' }), proxyOf({ HTTP_PROXY: 'd' }, 'claude')], [undefined, 'http://d']);
  });

  it('keeps its tunnels when the run exits, serves whatever has its address, and then goes', async () => {
    const echo = net.createServer((socket) => socket.on('error', () => undefined).pipe(socket));
    servers.push(echo);
    await once(echo.listen(0, '127.0.0.1'), 'listening');
    const { id, proxy } = await relayOf();
    const [, socket] = await tunnel(proxy, echo.address().port);
    // As a pane of a tmux server would, which is no part of the run.
    const heir = box.spawn(['sleep', '1000'], { env: { HTTPS_PROXY: proxy.href } });
    await box.ok(['stop', id]);
    await until(() => box.helpers('__launch').length === 0);
    socket.write('whole');
    assert.equal(`${await once(socket, 'data')}`, 'whole');
    socket.destroy();
    await until(() => box.monitors().length === 0);
    (await tunnel(proxy, echo.address().port))[1].destroy();
    heir.kill();
    await until(() => box.processes().length === 0);
  });

  it('holds a fast sender back for a slow reader', async () => {
    const chunk = Buffer.alloc(2 ** 20);
    let sent = 0;
    const flood = net.createServer((socket) => {
      const more = (error) => error || sent++ > 500 || socket.write(chunk, more);
      more(socket.on('error', () => undefined) && null);
    });
    servers.push(flood);
    await once(flood.listen(0, '127.0.0.1'), 'listening');
    const { id, proxy } = await relayOf();
    const [, socket] = await tunnel(proxy, flood.address().port);
    for (let before = -1; before !== sent; await box.json('show', id)) before = sent;
    socket.destroy();
    assert.ok(sent < 64, `${sent} MiB were taken, and the kernel's buffers hold less`);
  });
});
