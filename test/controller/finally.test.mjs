import assert from 'node:assert/strict';
import { isAlive, useSandbox } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';

describe('--finally', () => {
  const box = useSandbox();
  const NOTE = ['--finally', 'echo $STALLWATCH_END_REASON >> log'];

  it('runs after each kind of ending, and changes no exit code', async () => {
    const codes = [];
    for (const command of [['false'], ['sleep', '100'], ['no-such-command']])
      codes.push((await box.cli(['run', '--ttl', '1s', ...NOTE, '--', ...command])).code);
    assert.deepEqual([codes, box.read('log')], [[1, 124, 127], 'exited\nttl\nfailed-to-start\n']);
  });

  it('has its outcome recorded', async () => {
    const { code, err } = await box.cli(['run', '--finally', 'exit 3', '--', 'true']);
    assert.deepEqual([code, err], [0, 'stallwatch: --finally failed with code 3.\n']);
    assert.deepEqual((await box.json('history'))[0].finally, { outcome: 'failed', exitCode: 3 });
  });

  it('is stopped, with all that it started, at its own limit', async () => {
    await box.ok([
      'run',
      '--finally',
      'sleep 1000 & echo $! > child.mark; wait',
      '--finally-timeout',
      '1s',
      '--',
      'true',
    ]);
    assert.deepEqual(
      [(await box.json('history'))[0].finally.outcome, isAlive(await box.marked('child'))],
      ['timed-out', false],
    );
  });

  it('has what it leaves running held to its limit, after `run` has returned', async () => {
    assert.equal(
      await box.start([
        'run',
        '--finally',
        'sleep 1000 & echo $! > child.mark',
        '--finally-timeout',
        '2s',
        '--',
        'true',
      ]).exited,
      0,
    );
    const child = await box.marked('child');
    await until(() => !isAlive(child));
    assert.equal((await box.json('history'))[0].finally.outcome, 'succeeded');
  });

  it('is run by a controller that takes over', async () => {
    const id = await box.detach(NOTE, ['sleep', '1000']);
    process.kill((await box.json('show', id)).controllerPid, 'SIGKILL');
    await box.ok(['stop', id]);
    await box.when(id, (run) => run.finally?.outcome === 'succeeded');
    assert.equal(box.read('log'), 'stopped\n');
  });

  it('is never run twice, and keeps its limit when its controller is killed', async () => {
    const run = box.start([
      'run',
      '--name',
      'x',
      '--finally',
      'echo once >> log; echo $$ > hook.mark; sleep 1000',
      '--finally-timeout',
      '3s',
      '--',
      'true',
    ]);
    const hook = await box.marked('hook');
    run.kill('SIGKILL');
    await box.when('x', (each) => each.finally.outcome === 'timed-out');
    assert.deepEqual([box.read('log'), isAlive(hook)], ['once\n', false]);
  });
});
