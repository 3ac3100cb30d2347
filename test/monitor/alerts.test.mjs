import assert from 'node:assert/strict';
import { CLI, isAlive, LINUX, NODE, standing, useSandbox } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';
import { openWindow } from '../support/window.mjs';

describe('alerts on live runs', () => {
  const box = useSandbox();
  const alerting = (id, kind) => box.when(id, (run) => standing(run).includes(kind));

  it('raises no-progress once over heartbeats, clears it on recovery, and stops nothing', async () => {
    box.configure({ warnNoProgress: '1s', onAlert: `cat >> '${box.path('told')}'` });
    const id = await box.detach(
      [],
      box.fake(`emit('turn-start'); setInterval(() => emit('heartbeat'), 100); await cue('go'); emit('turn-end');`),
    );
    await alerting(id, 'no-progress');
    box.cue('go');
    const run = await box.when(id, (each) => standing(each).length === 0);
    assert.deepEqual([run.alerts.length, run.state], [1, 'idle']);
    const told = JSON.parse(await until(() => box.read('told').endsWith('\n') && box.read('told')));
    assert.deepEqual([told.kind, told.run.id], ['no-progress', id]);
  });

  (LINUX ? it : it.skip)('names the leaf of a quiet tool, and spares a busy one', async () => {
    box.configure({ warnQuietTool: '2s' });
    const calling = (script) =>
      box.detach([], box.fake(`emit('tool-start', { id: 1, name: 'Bash' }); tool('sh', '-c', '${script}'); stay();`));
    const [busy, quiet] = [
      await calling('while :; do echo > /dev/null; sleep 0.1; done'),
      await calling('sleep 1000; exit'),
    ];
    assert.match((await alerting(quiet, 'quiet-tool')).alerts[0].message, /^Bash waits on sleep/);
    assert.deepEqual((await box.json('show', busy)).alerts, []);
  });

  it('raises suspended for a stopped tool', async () => {
    const id = await box.detach([], box.fake(`tool('sh', '-c', 'kill -STOP $$'); stay();`));
    assert.match((await alerting(id, 'suspended')).alerts[0].message, /^sh \(pid \d+\) is stopped/);
  });

  it('raises unattended when the launcher has gone, unless there is a deadline or --detach', async () => {
    const spender = box.fake(`setInterval(() => emit('usage', { output: 1 }), 100);`);
    const script =
      'run() { "$NODE" "$CLI" run "$@" & }; run --name orphan -- "$@"; run --name bounded --ttl 1h -- "$@"; run --name meant --detach -- "$@"; exec sleep 1000';
    const launcher = box.spawn(['sh', '-c', script, 'sh', ...spender], { env: { NODE, CLI }, stdio: 'ignore' });
    for (const name of ['orphan', 'bounded', 'meant'])
      assert.deepEqual((await box.when(name, ({ tokens }) => tokens.output > 0)).alerts, []);
    launcher.kill('SIGKILL');
    await alerting('orphan', 'unattended');
    for (const name of ['bounded', 'meant']) assert.deepEqual((await box.json('show', name)).alerts, []);
  });

  it('tells a window of a long turn and of a run that a limit ended, unless that is turned off', async () => {
    box.configure({ notifyTurnLongerThan: '200ms', notifyAlerts: false });
    const window = await openWindow(box);
    const id = await box.detach(
      [],
      box.fake(`emit('turn-start'); await cue('go'); await sleep(300); emit('turn-end'); stay();`),
    );
    await window.sees(({ state }) => state === 'model');
    box.cue('go');
    await window.sees(({ state }) => state === 'idle');
    await box.ok(['ttl', id, '1s']);
    await until(() => window.notices.length >= 2);
    assert.deepEqual(
      window.notices.map(({ kind }) => kind),
      ['turn-finished', 'limit-ended'],
    );
    assert.equal(isAlive(window.notices[1].run.pid), false);
  });

  (LINUX ? it : it.skip)(
    "uses the desktop's notification when no window has the focus, with the text as text",
    async () => {
      box.configure({ notifyDesktop: true });
      box.write('../bin/notify-send', `#!/bin/sh\nprintf '%s\\n' "$4" >> '${box.path('desktop')}'\n`, 0o755);
      const env = { DISPLAY: ':99', PATH: `${box.path('../bin')}:${process.env.PATH}` };
      await box.detach(['--name', '<b>$(x)'], box.fake(`emit('needs-you', { reason: 'a key' }); stay();`), { env });
      assert.equal(await until(() => box.read('desktop')), '&lt;b&gt;$(x) needs you: a key.\n');
    },
  );
});
