// Stallwatch's own processes: their name, what they take from whoever starts them, and their code.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { reader } from '../../src/system/processes.ts';
import { install } from '../support/installed.mjs';
import { CLI, isAlive, LINUX, NODE, useSandbox } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';

(LINUX ? describe : describe.skip)('our own processes', () => {
  const box = useSandbox();
  const LEAVES = [
    'sh',
    '-c',
    'echo $$ > up.mark; until [ -e go.cue ]; do sleep 0.1; done; sleep 1000 & echo $! > left.mark',
  ];

  it("have neither Node's name nor the harness's", async () => {
    box.start(['run', '--relay', '--', ...LEAVES]);
    await box.marked('up');
    await box.live(({ pid }) => pid);
    const titles = () =>
      box.helpers('run', '__monitor', '__relay').map(({ pid, name }) => `${name}: ${reader.argv(pid).join(' ')}`);
    const wanted = ['__monitor', '__relay', 'run'].map((command) => `stallwatch: stallwatch ${command}`);
    await until(() => `${titles().sort()}` === `${wanted}`, titles);
  });

  it("keep nothing of their first client's environment or descriptors, and give onAlert none", async () => {
    box.configure({ onAlert: `env > '${box.path('draft')}'; mv '${box.path('draft')}' '${box.path('alert')}'` });
    box.write('preload.cjs', '');
    const env = {
      KEY: 'hunter2',
      PATH: `/hunter2:${process.env.PATH}`,
      NODE_OPTIONS: '-r ./preload.cjs',
      DISPLAY: ':9',
    };
    box.cue('go');
    await box.spawn(['bash', '-c', '"$@" 200>lock', 'bash', NODE, CLI, 'run', '--', ...LEAVES], { env }).exited;
    const alert = await until(() => box.read('alert'));
    const helpers = box.helpers('__monitor', '__attach');
    const kept = helpers.map(({ pid }) => JSON.stringify([reader.environment(pid), reader.openFiles(pid)]));
    assert.ok(helpers.length >= 2 && /^DISPLAY=:9$/m.test(alert) && /^PATH=.*:\/usr\/bin:/m.test(alert), alert);
    assert.doesNotMatch(alert + kept.join(), /hunter2|preload|project\/lock/);
  });

  it('start one another after an upgrade has removed their files, and Node itself', async () => {
    const installed = install(box);
    const node = box.path('../node');
    fs.copyFileSync(NODE, node);
    const run = box.spawn([node, installed.command[1], 'run', '--relay', '--name', 'x', '--', ...LEAVES]);
    await box.marked('up');
    const monitor = await box.monitor();
    await box.live(({ pid }) => pid);
    installed.remove();
    fs.rmSync(node);
    box.cue('go');
    assert.equal(await run.exited, 0);
    for (const command of ['__monitor', '__relay', '__attach']) {
      await box.ok(['ttl', 'x', '1h']);
      const [{ pid }] = box.helpers(command);
      process.kill(pid, 'SIGKILL');
      await until(() => box.helpers(command).some((next) => next.pid !== pid && next.name === 'stallwatch'), command);
    }
    const left = await box.marked('left');
    await box.ok(['ttl', 'x', '100ms']);
    await until(() => !isAlive(left) && !isAlive(monitor));
  });
});
