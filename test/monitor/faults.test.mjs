import assert from 'node:assert/strict';
import fs from 'node:fs';
import { tick } from '../support/rows.mjs';
import { CLI, isAlive, NODE, standing, useSandbox } from '../support/sandbox.mjs';
import { CAN_MOUNT, useSmallDisk } from '../support/small-disk.mjs';
import { until } from '../support/until.mjs';
import { openWindow } from '../support/window.mjs';

/** These mount file systems and become another user, which is safe only as root in namespaces of the tests' own. */
const privileged = CAN_MOUNT ? it : it.skip;

describe('faults', () => {
  const disk = useSmallDisk();
  const box = useSandbox();
  const messages = (text) => text.trim().split('\n');
  const reasons = async () => (await box.json('history')).map(({ end }) => end.reason);

  privileged('holds deadlines on a full disk, says so once, and loses no record', async () => {
    disk.mount(box);
    await box.ok(['run', '--', 'true']);
    const running = box.start(['run', '--name', 'x', '--ttl', '1h', '--', 'sleep', '1000']);
    await box.live(({ pid }) => pid);
    disk.fill();
    await box.ok(['ttl', 'x', '1s']);
    assert.equal(await running.exited, 124);
    const late = await box.cli(['run', '--ttl', '500ms', '--', 'sleep', '1000']);
    assert.deepEqual(
      [late.code, messages(late.err).filter((line) => /cannot write.*ENOSPC/.test(line)).length],
      [124, 1],
    );
    assert.match((await box.cli(['status'])).err, /^stallwatch: .* cannot be written \(ENOSPC\)[^\n]*\n$/);
    disk.makeRoom();
    assert.deepEqual(await reasons(), ['ttl', 'ttl', 'exited']);
  });

  privileged('holds a deadline with a read-only state folder, whose history can still be read', async () => {
    disk.mount(box);
    await box.ok(['run', '--', 'true']);
    await until(() => box.processes().length === 0);
    disk.freeze();
    const { code, err } = await box.cli([
      'run',
      '--ttl',
      '1s',
      '--',
      'sh',
      '-c',
      'echo {} >> $STALLWATCH_EVENTS && exec sleep 1000',
    ]);
    assert.deepEqual([code, messages(err).length], [124, 2]);
    assert.match((await box.cli(['status'])).err, /cannot be written \(EROFS\)/);
    assert.ok((await reasons()).includes('exited'));
  });

  for (const fault of ['fill', 'freeze']) {
    privileged(`starts a monitor, hands leftovers on and adopts with no write (${fault})`, async () => {
      disk.mount(box);
      disk[fault]();
      await box.start(['run', '--name', 'x', '--', 'sh', '-c', 'sleep 1000 & echo $! > left.mark']).exited;
      const pids = [await box.marked('left'), box.spawn(['sleep', '1000']).pid];
      await box.ok(['stop', 'x']);
      await box.ok(['ttl', `pid:${pids[1]}`, '100ms']);
      await until(() => !pids.some(isAlive));
    });
  }

  it('holds a deadline when the state folder is deleted, and records the run again', async () => {
    const running = box.start(['run', '--name', 'x', '--ttl', '1h', '--', 'sleep', '1000']);
    const { pid } = await box.live((run) => run.pid);
    await box.ok(['ttl', 'x', '30m']);
    // The config stays, since it is what keeps the test from discovering real agents.
    for (const name of ['monitor', 'runs', 'live']) fs.renameSync(`${box.state}/${name}`, box.path(name));
    await box.when('x', (run) => run.deadline);
    await box.ok(['ttl', 'x', '500ms']);
    assert.deepEqual([await running.exited, isAlive(pid), await reasons()], [124, false, ['ttl']]);
  });

  it('names what is broken in the config, and goes on', async () => {
    box.configure({ warnFlatTicks: 'many', warnSilence: '5s' });
    assert.equal((await box.cli(['run', '--ttl', '200ms', '--', 'sleep', '1000'])).code, 124);
    assert.match(
      (await box.cli(['status'])).err,
      /^stallwatch: .*config.json: warnFlatTicks: "many" is not a whole number[^\n]*\n$/,
    );
    await until(() => box.processes().length === 0);
    box.write('../state/config.json', '{ "warnSilence": ');
    const { code, err } = await box.cli(['check', box.append('a.trace.jsonl', tick(1, 5), tick(2, 5))]);
    assert.deepEqual([code, /config.json cannot be read: .* The defaults are in use/.test(err)], [1, true]);
  });

  it('names a corrupt record and one of a newer format, touches neither, and shows the rest', async () => {
    for (const name of ['kept', 'corrupt', 'newer']) await box.ok(['run', '--name', name, '--', 'true']);
    const [newer, corrupt] = (await box.json('history')).map(({ id }) => `${box.state}/runs/${id}/run.json`);
    fs.writeFileSync(corrupt, '{"format":1,"id');
    fs.writeFileSync(newer, '{"format":99}');
    const { code, out, err } = await box.cli(['history', '--json']);
    assert.deepEqual(
      [code, JSON.parse(out).map(({ name }) => name), fs.readFileSync(newer, 'utf8')],
      [0, ['kept'], '{"format":99}'],
    );
    assert.match(err, /^.*format 99, from a newer Stallwatch.\n.*it is corrupt.\n$/);
  });

  privileged('reads traces by polling when no inotify watches are left', async () => {
    // The limit is a user namespace's own, so the machine's is untouched.
    const script = 'echo 0 > /proc/sys/user/max_inotify_watches && exec "$@"';
    await box.spawn([
      'unshare',
      '--user',
      '--map-root-user',
      'sh',
      '-c',
      script,
      'sh',
      NODE,
      CLI,
      'run',
      '--detach',
      '--',
      'sleep',
      '1000',
    ]).closed;
    await box.monitor();
    const window = await openWindow(box);
    await until(() => /no inotify watches are left/.test(window.snapshot?.problems.join()));
    box.append('.allium-loop/a.trace.jsonl', tick(1, 5), tick(2, 5));
    await window.sees((run) => standing(run).includes('not-converging'));
    assert.equal(window.snapshot.problems.length, 1);
  });

  it('answers, and holds a deadline, while a file grows at 100 MB/s', async () => {
    const script = `const chunk = (JSON.stringify({ type: 'progress', pad: 'x'.repeat(1000) }) + '\\n').repeat(5000);
      for (let round = 0; round < 40; round++) { fs.appendFileSync(process.env.STALLWATCH_EVENTS, chunk); mark('flooding'); await sleep(50); }
      emit('usage', { output: 7 }); stay();`;
    const flood = await box.detach([], box.fake(script));
    await box.marked('flooding');
    const other = await box.detach(['--ttl', '500ms'], ['sleep', '1000']);
    assert.equal((await box.ended(other)).end.reason, 'ttl');
    await box.when(flood, ({ tokens }) => tokens.output === 7);
  });

  it('keeps the newest runs within the cap of the history', async () => {
    box.configure({ historyMaxRuns: 2 });
    for (const name of ['a', 'b', 'c', 'd']) await box.ok(['run', '--name', name, '--', 'true']);
    await until(() => box.processes().length === 0);
    assert.deepEqual(
      [(await box.json('history')).map(({ name }) => name), fs.readdirSync(`${box.state}/runs`).length],
      [['d', 'c'], 2],
    );
  });

  privileged('keeps another user from the state folder and the monitor', async () => {
    fs.chmodSync(box.root, 0o755);
    await box.detach([], ['sleep', '1000']);
    await box.ok(['status']);
    const socket = `${box.state}/monitor/${fs.readdirSync(`${box.state}/monitor`)[0]}/socket`;
    const script = `fs.readdir(${JSON.stringify(box.state)}, (a) => net.connect(${JSON.stringify(socket)}).on('error', (b) => console.log(a.code, b.code)))`;
    const other = box.spawn([NODE, '-e', script], { uid: 65534, gid: 65534, cwd: '/' });
    await other.closed;
    assert.equal(other.out, 'EACCES EACCES\n');
  });
});
