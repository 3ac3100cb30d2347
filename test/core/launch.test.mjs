import assert from 'node:assert/strict';
import { Command } from 'commander';
import { addLaunchOptions } from '../../src/cli/launch-options.ts';
import { LAUNCH_ENTRIES, launchArguments, parseLaunch } from '../../src/core/model/launch.ts';

describe('a launch', () => {
  it('comes through the command line as it was given, with every option', () => {
    const samples = { switch: true, name: '--a b', command: 'a=1 b', duration: '1h', count: '2M' };
    const given = Object.fromEntries(LAUNCH_ENTRIES.map(([key, { takes }]) => [key, samples[takes]]));
    const command = new Command().argument('<command...>').exitOverride();
    const read = addLaunchOptions(command);
    command.parse(launchArguments(['a', '--ttl'], given).slice(1), { from: 'user' });
    assert.deepEqual([read(), command.args], [given, ['a', '--ttl']]);
  });

  it('passes on a 0, and no switch that is off', () => {
    assert.deepEqual(launchArguments(['a'], { grace: 0, relay: false }), ['run', '--grace=0', '--', 'a']);
  });

  it('gives the finally command five minutes, unless that is turned off', () => {
    const timeout = (finallyTimeout) => parseLaunch(['a'], { finally: 'b', finallyTimeout }, 'flag').finally.timeout;
    assert.deepEqual([timeout(), timeout('1s'), timeout('off')], [300_000, 1000, 3650 * 86_400_000]);
  });

  it('is refused in the words of whoever gave it', () => {
    assert.throws(() => parseLaunch(['a'], { finallyTimeout: 'x' }, 'flag'), /: --finally-timeout: "x" is not a/);
    assert.throws(() => parseLaunch(['a'], { finallyTimeout: 'x' }, 'key'), /: finallyTimeout: "x" is not a/);
    for (const name of ['', ' ', ' PID:1']) assert.throws(() => parseLaunch(['a'], { name }, 'flag'), /a run's name/);
  });
});
