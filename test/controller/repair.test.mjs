import assert from 'node:assert/strict';
import fs from 'node:fs';
import { install } from '../support/installed.mjs';
import { forensics, isAlive, signal, standing, useSandbox } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';

describe('self-repair', () => {
  const box = useSandbox();
  const killAll = (pids) => ['SIGSTOP', 'SIGKILL'].forEach((name) => pids.forEach((pid) => signal(pid, name)));
  const past = (deadline) => until(() => Date.now() > Date.parse(deadline) + 100);
  async function started(...options) {
    const id = await box.detach(['--ttl', '1h', ...options], ['sleep', '1000']);
    return { ...(await box.json('show', id)), monitor: await box.monitor() };
  }
  const due = async (id, ttl) => (await box.ok(['ttl', id, ttl]), (await box.json('show', id)).deadline);

  it('replaces a killed controller, and keeps the deadline', async () => {
    const { id, controllerPid, deadline } = await started();
    process.kill(controllerPid, 'SIGKILL');
    assert.equal((await box.when(id, (run) => run.controllerPid !== controllerPid)).deadline, deadline);
    await box.ok(['ttl', id, '100ms']);
    const run = await box.ended(id);
    assert.deepEqual([run.end.reason, forensics(run).takeovers, isAlive(run.pid)], ['ttl', '1', false]);
  });

  it('replaces a controller that is suspended at its deadline, which then exits 124', async () => {
    const run = box.start(['run', '--name', 'x', '--ttl', '1h', '--', 'sleep', '1000']);
    await box.live(({ pid }) => pid);
    await box.ok(['ttl', 'x', '2s']);
    run.kill('SIGSTOP');
    assert.equal(await run.exited, 124);
    assert.deepEqual(
      (await box.json('history')).map(({ end }) => end.reason),
      ['ttl'],
    );
  });

  it('restarts a killed monitor, which counts nothing twice', async () => {
    const script = `emit('tool-start', { id: 1, name: 'Read' }); emit('tool-end', { id: 1 }); emit('usage', { input: 5 }); stay();`;
    const id = await box.detach([], box.fake(script));
    await box.when(id, (run) => run.tokens.input === 5);
    for (const name of ['SIGTERM', 'SIGKILL']) {
      const monitor = await box.monitor();
      process.kill(monitor, name);
      await until(() => box.monitors().some(({ pid }) => pid !== monitor));
      const { tokens, report } = await box.json('show', id);
      assert.deepEqual([tokens.input, report.tools[0].calls], [5, 1]);
    }
  });

  it('enforces a deadline that passed while both were dead', async () => {
    const { id, pid, controllerPid, monitor } = await started();
    const deadline = await due(id, '3s');
    killAll([controllerPid, monitor]);
    await past(deadline);
    assert.ok(isAlive(pid));
    assert.deepEqual([(await box.ended(id)).end.reason, isAlive(pid)], ['ttl', false]);
  });

  it('closes as lost a run that ended while both were dead, or before a reboot', async () => {
    for (const boot of [undefined, 'an earlier boot']) {
      const { id, pid, controllerPid, monitor } = await started();
      killAll([controllerPid, monitor, pid]);
      const path = `${box.state}/runs/${id}/run.json`;
      const record = JSON.parse(fs.readFileSync(path));
      fs.writeFileSync(path, JSON.stringify({ ...record, place: { ...record.place, ...(boot && { boot }) } }));
      const [latest] = await box.json('history');
      assert.deepEqual([latest.id, latest.end.reason], [id, 'lost']);
    }
  });

  it("leaves another container's record alone", async () => {
    const { id, pid, controllerPid, monitor } = await started();
    killAll([controllerPid, monitor]);
    const path = `${box.state}/runs/${id}/run.json`;
    const record = JSON.parse(fs.readFileSync(path));
    const foreign = JSON.stringify({
      ...record,
      place: { ...record.place, pidSpace: 'pid:[1]' },
      deadline: { ...record.deadline, due: 0 },
    });
    fs.writeFileSync(path, foreign);
    assert.deepEqual(
      [await box.json('status'), await box.json('history'), isAlive(pid), fs.readFileSync(path, 'utf8')],
      [[], [], true, foreign],
    );
  });

  it('warns on wake of a deadline that passed during sleep, and waits one grace', async () => {
    const [kept, left] = [await started('--grace', '1m'), await started('--grace', '2s')];
    await due(kept.id, '4s');
    const deadline = await due(left.id, '3s');
    const all = [kept.monitor, kept.controllerPid, left.controllerPid];
    for (const pid of all) process.kill(pid, 'SIGSTOP');
    await past(new Date(Date.parse(deadline) + 3000).toISOString());
    const woke = Date.now();
    for (const pid of all) process.kill(pid, 'SIGCONT');

    await box.when(kept.id, (run) => run.alerts.some(({ message }) => /passed during sleep/.test(message)));
    await box.ok(['ttl', kept.id, '+1h']);
    const ended = await box.ended(left.id);
    assert.ok(
      ended.end.reason === 'ttl' && Date.parse(ended.end.at) >= woke + 1900 && forensics(ended).slept >= 2000,
      ended.end.forensics,
    );
    await box.when(
      kept.id,
      (run) => !run.end && standing(run).length === 0 && run.report.timeline.some(({ kind }) => kind === 'sleep'),
    );
  });

  for (const hours of [5, -5]) {
    it(`is neither hurried nor held up by a system clock set by ${hours} hours`, async () => {
      const { command, setClock } = install(box);
      const began = performance.now();
      const harness = box.fake(`emit('turn-start'); mark('up'); stay();`);
      const run = box.spawn([...command, 'run', '--ttl', '4s', '--', ...harness]);
      await box.marked('up');
      await box.monitor();
      await box.live(({ state }) => state === 'model');
      setClock(hours * 3.6e6);
      assert.equal(await run.exited, 124);
      assert.ok(performance.now() - began >= 4000);
      assert.deepEqual(
        (await box.json('history'))[0].alerts.filter(({ kind }) => kind !== 'deadline-near'),
        [],
      );
    });
  }
});
