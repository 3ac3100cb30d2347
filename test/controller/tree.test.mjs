import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { escapers } from '../support/escapers.mjs';
import { CLI, isAlive, LINUX, NODE, standing, useSandbox } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';

const HAS_TMUX = spawnSync('tmux', ['-V']).status === 0;

for (const reader of LINUX ? ['proc', 'ps'] : ['ps']) {
  describe(`a run's processes, through ${reader}`, () => {
    const box = useSandbox({ STALLWATCH_READER: reader });
    const pids = () => box.read('pids').split('\n').filter(Boolean).map(Number);
    const rounds = Number(process.env.STOP_ROUNDS ?? 3);

    it(`are all stopped, ${rounds} times running, and a look-alike is not`, async function () {
      this.timeout(30_000 + rounds * 10_000);
      const { script, count } = escapers(reader === 'proc');
      const harness = box.fake(script);
      const bystander = box.spawn(['sh', '-c', 'exec sleep 1000']);
      for (let round = 0; round < rounds; round++) {
        box.write('pids', '');
        const id = await box.detach(['--grace', '400ms'], harness);
        await until(() => pids().length === count);
        await box.ok(['stop', id]);
        assert.deepEqual(pids().filter(isAlive), []);
        assert.deepEqual(
          box.processes().filter(({ name, pid }) => /^(sh|sleep)$/.test(name) && pid !== bystander.pid),
          [],
        );
        const { end } = await box.json('show', id);
        assert.deepEqual([end.reason, end.forced, end.survivors], ['stopped', true, 0]);
      }
      assert.ok(isAlive(bystander.pid));
    });

    it('are not taken to include a pid that is now another process', async () => {
      const id = await box.detach(['--ttl', '1h'], ['sleep', '1000']);
      const { pid, controllerPid } = await box.json('show', id);
      const all = [await box.monitor(), controllerPid, pid];
      for (const name of ['SIGSTOP', 'SIGKILL']) for (const each of all) process.kill(each, name);
      const heir = box.spawn(['sleep', '1000']);
      const path = `${box.state}/runs/${id}/run.json`;
      const record = JSON.parse(fs.readFileSync(path));
      const reused = { pid: heir.pid, start: '1' };
      const members = [{ ...reused, name: 'sleep', shared: false }];
      fs.writeFileSync(
        path,
        JSON.stringify({
          ...record,
          top: reused,
          controller: reused,
          members,
          deadline: { ...record.deadline, due: 0 },
        }),
      );
      await box.ok(['stop', '--now', id]);
      assert.deepEqual([(await box.ended(id)).end.reason, isAlive(heir.pid)], ['lost', true]);
    });

    it('are listed when the run exits, and stopped on request', async () => {
      const run = box.start(['run', '--name', 'x', '--', 'sh', '-c', 'sleep 1000 & echo $! > left.mark; exit 3']);
      assert.equal(await run.exited, 3);
      const pid = await box.marked('left');
      const listed = await box.live(({ name }) => name === 'x');
      assert.deepEqual(
        [listed.state, standing(listed), listed.leftovers.map((left) => left.pid)],
        ['ended', ['leftovers'], [pid]],
      );
      assert.ok(listed.leftovers[0].rssBytes > 0 && Date.parse(listed.leftovers[0].startedAt) <= Date.now());
      await box.ok(['stop', 'x']);
      const after = await box.json('show', 'x');
      assert.deepEqual([isAlive(pid), standing(after), after.end.reason, after.end.exitCode], [false, [], 'exited', 3]);
    });

    it('stay under the TTL when a script backgrounds them and exits', async () => {
      assert.equal(
        await box.start(['run', '--ttl', '3s', '--', 'sh', '-c', 'sleep 1000 & echo $! > left.mark']).exited,
        0,
      );
      const pid = await box.marked('left');
      await until(() => !isAlive(pid));
      const [run] = await box.json('history');
      assert.ok(Date.now() >= Date.parse(run.deadline) && run.end.reason === 'exited');
    });

    it('are adopted by pid, with what they daemonise afterwards', async () => {
      const cleared =
        reader === 'proc'
          ? `tool('sh', '-c', 'env -i sleep 1000 & echo $! > late.mark')`
          : `mark('late', tool('sleep', '1000').pid)`;
      const stranger = box.spawn(
        box.fake(`mark('early', tool('sleep', '1000').pid); await cue('go'); ${cleared}; stay();`),
      );
      const early = await box.marked('early');
      await box.ok(['ttl', `pid:${stranger.pid}`, '1h']);
      box.cue('go');
      const late = await box.marked('late');
      await box.ok(['ttl', `pid:${stranger.pid}`, '100ms']);
      const [run] = await until(async () => (await box.json('history')).length === 1 && box.json('history'));
      assert.deepEqual(
        [run.origin, run.end.reason, [stranger.pid, early, late].filter(isAlive)],
        ['adopted', 'ttl', []],
      );
    });

    it('include a run inside, its leftovers and a detached one, each asked once', async () => {
      const counter = box.fake(
        `process.on('SIGTERM', () => { fs.appendFileSync('terms', 'x'); setTimeout(process.exit, 500); }); mark('inner'); stay();`,
      );
      const script = `sw() { "$NODE" "$CLI" "$@"; }
        sw run --name gone -- sh -c 'sleep 1000 & echo $! > left.mark'
        sw run --name apart --detach -- sh -c 'echo $$ > apart.mark; exec sleep 1000'
        sw run --name inner -- "$@"`;
      const outer = await box.detach([], ['sh', '-c', script, 'sh', ...counter], { env: { NODE, CLI } });
      const all = [await box.marked('left'), await box.marked('apart'), await box.marked('inner')];
      const monitor = await box.monitor();
      await box.ok(['stop', outer]);
      assert.deepEqual([all.filter(isAlive), box.read('terms'), isAlive(monitor)], [[], 'x', true]);
      const inner = await box.ended('inner');
      assert.deepEqual([inner.parent, inner.end.reason, inner.end.forced], [outer, 'stopped', false]);
    });
  });
}

describe('stopping', () => {
  const box = useSandbox();

  (HAS_TMUX ? it : it.skip)('spares a tmux server that the run started, and what the user opens in it', async () => {
    const tmux = ['tmux', '-S', box.path('tmux')];
    const id = await box.detach(
      ['--ttl', '1h'],
      ['sh', '-c', `${tmux.join(' ')} new -d 'sleep 1000'; echo $$ > up.mark; exec sleep 1000`],
    );
    await box.marked('up');
    await box.when(id, ({ processes }) => processes.some(({ shared }) => shared));
    const pane = `(${LINUX ? 'env -i setsid' : 'nohup'} sleep 1000 >/dev/null 2>&1 & echo $! > daemon.mark); echo $$ > pane.mark; exec '${NODE}' '${CLI}' run --name mine -- sleep 1000`;
    await box.spawn([...tmux, 'new-window', '-c', box.project, pane]).exited;
    const mine = await box.live(({ name, pid }) => name === 'mine' && pid);
    assert.deepEqual([mine.deadline, mine.parent], [null, null]);
    assert.match(await box.ok(['stop', id]), /tmux: server \(pid \d+\).*spared/);
    const run = await box.json('show', id);
    assert.deepEqual(
      [run.end.survivors, [await box.marked('pane'), await box.marked('daemon'), mine.pid].every(isAlive)],
      [0, true],
    );

    const server = run.leftovers.find(({ name }) => name.startsWith('tmux'));
    await box.ok(['stop', `pid:${server.pid}`]);
    assert.equal(isAlive(server.pid), false);
  });

  (LINUX ? it : it.skip)('holds to its TTL a leftover that keeps forking and exiting', async () => {
    box.write('hop', 'printf . >> hops; sleep 0; [ -e hop ] && sh hop &');
    await box.start(['run', '--name', 'x', '--ttl', '3s', '--grace', '500ms', '--', 'sh', 'hop'], { stdio: 'ignore' })
      .exited;
    await box.when('x', ({ controllerPid, deadline }) => controllerPid === null && Date.now() > Date.parse(deadline));
    await until(async () => (await box.json('status')).length === 0);
    const hops = box.read('hops');
    await box.json('history');
    assert.equal(box.read('hops').length, hops.length);
  });

  it('refuses pid 1, the asking shell, the monitor and what is no pid', async () => {
    await box.detach([], ['sleep', '1000']);
    const refusals = {
      1: /first process/,
      [process.pid]: /that is asking/,
      [await box.monitor()]: /monitor/,
      0: /not a process id/,
      '-1': /not a process id/,
    };
    // A TTL of 40 days would harm nothing if a refusal failed.
    for (const [pid, why] of Object.entries(refusals))
      assert.match((await box.cli(['ttl', `pid:${pid}`, '40d'])).err, why);
    assert.equal((await box.json('status')).length, 1);
  });

  (process.getuid() === 0 ? it : it.skip)("refuses another user's process", async () => {
    const theirs = box.spawn(['sleep', '1000'], { uid: 65534, gid: 65534, cwd: '/' });
    const { code, err } = await box.cli(['stop', `pid:${theirs.pid}`]);
    assert.deepEqual([code, /another user's/.test(err), isAlive(theirs.pid)], [125, true, true]);
  });

  it('clamps an inner run to the outer deadline, less its grace, and says so', async () => {
    const inner = [NODE, CLI, 'run', '--ttl', '2h', '--grace', '1m', '--', 'sh', '-c', 'echo $STALLWATCH_DEADLINE'];
    const { out, err } = await box.cli(['run', '--name', 'outer', '--ttl', '1h', '--', ...inner]);
    const headroom = Date.parse((await box.json('show', 'outer')).deadline) - Number(out);
    assert.ok(Math.abs(headroom - 60_000) < 100, `${headroom}`);
    assert.match(err, /outer run has .* left .* clamped to a TTL of 58m/);
  });
});
