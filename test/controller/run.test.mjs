import assert from 'node:assert/strict';
import fs from 'node:fs';
import { CLI, forensics, isAlive, NODE, useSandbox } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';

describe('run', () => {
  const box = useSandbox();
  const sh = (script, ...options) => box.cli(['run', ...options, '--', 'sh', '-c', script]);

  it("exits with the harness's code, or 128 and its signal", async () => {
    assert.deepEqual(await sh('echo out; echo err >&2; exit 7'), { code: 7, out: 'out\n', err: 'err\n' });
    assert.equal((await sh('kill -USR2 $$')).code, 140);
    const [signalled, exited] = await box.json('history');
    assert.deepEqual(
      [exited.end.reason, exited.end.exitCode, exited.end.turnOpen, signalled.end.signal],
      ['exited', 7, false, 'SIGUSR2'],
    );
  });

  it('dies of INT if the harness did', async () => {
    assert.equal((await sh('kill -INT $$')).code, 'SIGINT');
  });

  it('exits 127 for a command not found and 126 for one that cannot run, detached or not', async () => {
    const plain = box.write('plain.txt', '');
    for (const options of [[], ['--detach']]) {
      const missing = await box.cli(['run', ...options, '--', 'no-such-command']);
      assert.deepEqual([missing.code, missing.err], [127, 'stallwatch: "no-such-command": command not found.\n']);
      assert.equal((await box.cli(['run', ...options, '--', plain])).code, 126);
    }
    assert.match((await box.cli(['run', '--', box.write('crlf', '#!/bin/sh\r\n', 0o755)])).err, /Windows line endings/);
    await until(
      async () => (await box.json('history')).filter((run) => run.end.reason === 'failed-to-start').length === 5,
    );
  });

  it('refuses bad usage before anything starts, naming the option and the value', async () => {
    const refusals = [
      [['--ttl', 'soon'], /--ttl: "soon" is not a duration/],
      [['--grace=-1'], /--grace: "-1"/],
      [['--tll', '5s'], /unknown option '--tll'/],
      [['--ttl', '5s', '--idle-timeout', '1m'], /--idle-timeout 1m .* --ttl 5s/],
    ];
    for (const [options, message] of refusals) {
      const { code, err } = await sh('touch started', ...options);
      assert.equal(code, 125);
      assert.match(err, message);
    }
    assert.match((await box.cli(['run', '--', 'true'], { env: { STALLWATCH_TTL: 'x' } })).err, /STALLWATCH_TTL: "x"/);
    assert.deepEqual([fs.existsSync(box.path('started')), await box.json('history')], [false, []]);
  });

  it("gives the harness its variables, and not Electron's", async () => {
    const env = { ELECTRON_RUN_AS_NODE: '1', STALLWATCH_TTL: '1h' };
    const got = JSON.parse(await box.ok(['run', '--', NODE, '-p', 'JSON.stringify(process.env)'], { env }));
    const [run] = await box.json('history');
    assert.deepEqual(
      [got.STALLWATCH_RUN, Number(got.STALLWATCH_DEADLINE), got.ELECTRON_RUN_AS_NODE],
      [run.id, Date.parse(run.deadline), undefined],
    );
    assert.equal(Date.parse(run.deadline) - Date.parse(run.startedAt), 3_600_000);
  });

  it('works in a pipe', async () => {
    const pipe = box.spawn(['sh', '-c', 'seq 100000 | "$0" "$1" run -- sort -rn | head -1', NODE, CLI]);
    await pipe.closed;
    assert.equal(pipe.out, '100000\n');
  });

  it('leaves a pipe blocking, so that a slow reader loses nothing', async () => {
    const work = 'until [ -e go.cue ]; do sleep 0.1; done; seq 200000 >&2';
    const pipe = box.spawn([
      'sh',
      '-c',
      '"$0" "$1" run -- sh -c "$2" 2>&1 | (read _; sleep 1; wc -l)',
      NODE,
      CLI,
      work,
    ]);
    await box.live(({ controllerPid }) => controllerPid);
    const monitor = await box.monitor();
    process.kill(monitor, 'SIGKILL');
    await until(() => box.monitors().some(({ pid }) => pid !== monitor));
    box.cue('go');
    await pipe.closed;
    assert.equal(Number(pipe.out), 199_999);
  });

  it('passes on the descriptors that it was given, and none of its own', async () => {
    await box.spawn([
      'sh',
      '-c',
      `"$0" "$1" run -- sh -c 'ls /dev/fd >&5' 5>out 6>/dev/null 7<. 8>&1 9>&1 | cat`,
      NODE,
      CLI,
    ]).closed;
    assert.deepEqual(box.read('out').match(/^\d\d?$/gm), [...'012356789']);
    const detached = box.spawn(['sh', '-c', '"$0" "$1" run --detach -- true 5>out', NODE, CLI]);
    await detached.closed;
    assert.match(detached.err, /none of your descriptors, so not 5\./);
  });

  const hostile = {
    'beats every 100 ms': [`setInterval(() => { emit('progress'); console.log('beat'); }, 100);`, false],
    'spins in start-up, ignoring TERM': [`process.on('SIGTERM', () => {}); for (;;);`, true],
    'writes what nobody reads': [`for (;;) for (const fd of [2, 1]) fs.writeSync(fd, Buffer.alloc(1e6));`, false],
  };
  for (const [what, [script, forced]] of Object.entries(hostile)) {
    it(`ends at its TTL a harness that ${what}`, async () => {
      assert.equal(
        await box.start(['run', '--ttl', '2s', '--grace', forced ? '1s' : '20s', '--', ...box.fake(script)], {
          unread: true,
        }).exited,
        124,
      );
      const [run] = await box.json('history');
      assert.deepEqual(
        [run.end.reason, run.end.forced, run.end.survivors, isAlive(run.pid)],
        ['ttl', forced, 0, false],
      );
      assert.ok(forensics(run).runAge >= 1990, run.end.forensics);
    });
  }

  it('does not fire a 40-day TTL', async () => {
    assert.deepEqual(await sh('sleep 1.5', '--ttl', '40d'), { code: 0, out: '', err: '' });
  });

  it('forces a shell loop that traps TERM, which gets it once', async () => {
    assert.equal(
      (await sh('trap "echo term >> log" TERM; while :; do sleep 0.1; done', '--ttl', '1s', '--grace', '2s')).code,
      124,
    );
    assert.deepEqual([box.read('log'), (await box.json('history'))[0].end.forced], ['term\n', true]);
  });

  it("asks a shell's child, and lets it clean up with a process of its own", async () => {
    const script = `process.on('SIGTERM', () => tool('sh', '-c', 'sleep 0.3; echo saved > log').on('exit', () => process.exit(0))); mark('up'); stay();`;
    const run = box.start([
      'run',
      '--grace',
      '1h',
      '--',
      box.write('loop', '#!/bin/sh\ntrap : TERM; "$@"; exit 0', 0o755),
      ...box.fake(script),
    ]);
    await box.marked('up');
    run.kill('SIGTERM');
    assert.deepEqual([await run.exited, box.read('log')], [143, 'saved\n']);
  });

  for (const name of ['SIGTERM', 'SIGHUP', 'SIGINT']) {
    it(`stops on ${name} with 143, whatever the harness returns`, async () => {
      const run = box.start([
        'run',
        '--',
        ...box.fake(`process.on('SIGTERM', () => process.exit(0)); mark('up'); stay();`),
      ]);
      await box.marked('up');
      run.kill(name);
      assert.equal(await run.exited, 143);
      assert.deepEqual(
        (await box.json('history')).map(({ end }) => [end.reason, end.exitCode]),
        [[name === 'SIGHUP' ? 'hangup' : 'stopped', 0]],
      );
    });
  }

  it('stops all that is left when its whole group is signalled, as by a closed terminal', async () => {
    const run = box.start([
      'run',
      '--',
      ...box.fake(`mark('tool', tool('sleep', '1000').pid); spawn('sh', ['-c', 'exec sleep 1000']); stay();`),
    ]);
    const tool = await box.marked('tool');
    process.kill(-run.pid, 'SIGHUP');
    assert.deepEqual([await run.exited, isAlive(tool)], [143, false]);
  });

  it('records a run as cut short though it ends its turn in answer to our signal, and spares no impostor of the monitor', async () => {
    const script = `process.on('SIGTERM', () => { emit('turn-end'); process.exit(0); }); emit('turn-start'); stay();`;
    const id = await box.detach([], [...box.fake(script), '__monitor']);
    await box.when(id, ({ state }) => state === 'model');
    await box.ok(['stop', id]);
    const { end, pid } = await box.json('show', id);
    assert.deepEqual([end.turnOpen, isAlive(pid)], [true, false]);
  });

  it('keeps the first cause when the TTL passes during a stop, and --now cuts the grace short', async () => {
    const id = await box.detach(
      ['--ttl', '1h', '--grace', '1h'],
      box.fake(`process.on('SIGTERM', () => mark('asked')); mark('up'); stay();`),
    );
    await box.marked('up');
    await box.ok(['ttl', id, '4s']);
    const stopping = box.cli(['stop', id]);
    await box.marked('asked');
    const { deadline } = await box.when(id, (run) => run.state === 'stopping');
    assert.match((await box.cli(['ttl', id, '1h'])).err, /already being stopped/);
    await until(() => Date.now() > Date.parse(deadline) + 200);
    await box.ok(['stop', '--now', id]);
    const { end } = await box.json('show', id);
    assert.deepEqual([(await stopping).code, end.reason, end.forced], [0, 'stopped', true]);
  });

  it('sets, extends and removes a deadline, by name or prefix', async () => {
    const id = await box.detach(['--name', 'nightly'], ['sleep', '1000']);
    assert.match((await box.cli(['ttl', 'nightly', '+5m'])).err, /no deadline to extend/);
    const after = async (...args) => (await box.ok(['ttl', ...args]), (await box.json('show', id)).deadline);
    const set = await after('nightly', '1h');
    assert.equal(Date.parse(await after(id.slice(0, 4), '+15m')) - Date.parse(set), 900_000);
    assert.equal(await after(id, 'off'), null);
    await box.ok(['ttl', id, '200ms']);
    assert.equal((await box.ended(id)).end.reason, 'ttl');
    assert.match((await box.cli(['ttl', id, '1h'])).err, /already ended/);
    assert.match((await box.cli(['stop', 'nobody'])).err, /No run has the id or name "nobody"/);
  });

  it('refuses a name that several live runs have', async () => {
    const ids = [await box.detach([], ['sleep', '1000']), await box.detach([], ['sleep', '1000'])];
    const { code, err } = await box.cli(['stop', 'sleep']);
    assert.ok(code === 125 && ids.every((id) => err.includes(id)), err);
    assert.equal((await box.json('status')).length, 2);
  });

  it("keeps a detached run's output in a private, capped log", async () => {
    box.configure({ logMaxMegabytes: 1 });
    const id = await box.detach([], ['sh', '-c', 'seq 1000000; echo the end']);
    const { log } = await box.when(id, (run) => run.end && run.controllerPid === null);
    const older = log.replace(/log$/, '1.log');
    await until(() => fs.existsSync(log) && /the end\n$/.test(fs.readFileSync(log, 'utf8')));
    assert.ok(fs.statSync(log).size + fs.statSync(older).size <= 2 ** 20);
    assert.equal(fs.statSync(log).mode & 0o077, 0);
  });

  it('loses no byte of a log under its cap, whoever opens it again or is killed', async () => {
    box.configure({ logMaxMegabytes: 1 });
    const script = 'seq 70000; until [ -e go.cue ]; do sleep 0.1; done; seq 70001 140000 >/dev/stderr';
    const { log, controllerPid } = await box.json('show', await box.detach([], ['sh', '-c', script]));
    process.kill(controllerPid, 'SIGKILL');
    box.cue('go');
    await until(() => fs.existsSync(log) && fs.readFileSync(log, 'utf8').endsWith('140000\n'));
    const lines = [log.replace(/log$/, '1.log'), log].map((path) => fs.readFileSync(path, 'utf8')).join('');
    assert.ok(lines === Array.from({ length: 140_000 }, (_, at) => `${at + 1}\n`).join(''));
  });

  it('keeps no prompt, output, environment or command line once a run has ended', async () => {
    const script = `emit('turn-start'); for (let id = 0; id < 6; id++) {
      emit('tool-start', { id, name: 'Bash', input: { command: 'curl ' + process.argv[2] } }); emit('tool-end', { id, output: process.argv[2] }); }`;
    await box.ok(['run', '--finally', 'true hunter2', '--relay', '--', ...box.fake(script), 'hunter2'], {
      env: { KEY: 'hunter2' },
    });
    await box.cli(['run', '--', 'KEY=hunter2', 'claude']);
    await box.cli(['run', '--', 'curl x/y?key=hunter2']);
    await box.json('history');
    const files = fs.readdirSync(box.state, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    assert.deepEqual(
      files.filter((file) => fs.readFileSync(`${file.parentPath}/${file.name}`, 'utf8').includes('hunter2')),
      [],
    );
    assert.equal(fs.statSync(box.state).mode & 0o077, 0);
  });
});
