import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { install } from '../support/installed.mjs';
import { isAlive, signal, useSandbox } from '../support/sandbox.mjs';
import { CAN_MOUNT, useSmallDisk } from '../support/small-disk.mjs';
import { until } from '../support/until.mjs';

const TTL = 1200;
const rounds = Number(process.env.CHAOS_ROUNDS ?? 6);
const plan = fc.record({
  victims: fc.constantFrom('controller', 'monitor', 'both', 'named node'),
  after: fc.nat(TTL + 400),
  again: fc.option(fc.nat(300), { freq: 2 }),
  backgrounds: fc.boolean(),
  fullDisk: fc.constantFrom('never', 'before', 'during'),
  filesRemoved: fc.boolean(),
  hostileEnvironment: fc.boolean(),
  clockHours: fc.constantFrom(0, 5, -5),
});

describe('chaos', () => {
  const disk = useSmallDisk();
  const box = useSandbox();

  function kill(victims) {
    const picked = {
      controller: () => box.helpers('run', '__attach'),
      monitor: () => box.monitors(),
      both: () => box.helpers('run', '__attach', '__monitor'),
      'named node': () => box.processes().filter(({ name }) => name === 'node'),
    }[victims]();
    for (const name of ['SIGSTOP', 'SIGKILL']) for (const { pid } of picked) signal(pid, name);
  }

  async function play(round, { victims, after, again, backgrounds, fullDisk, ...faults }) {
    const installed = install(box, `dist-${round}`);
    const work = `trap '' TERM; echo $$ > ${round}.mark; while :; do sleep 1; done`;
    const command = ['/bin/sh', '-c', `PATH=/usr/bin:/bin; sh -c "$0" ${backgrounds ? '&' : ''}`, work];
    const hostile = { NODE_OPTIONS: '--require ./preload.cjs', PATH: '/nowhere', TMPDIR: '/nowhere', LC_ALL: 'x' };
    const options = ['--name', `round-${round}`, '--ttl', `${TTL}ms`, '--grace', '300ms'];
    if (CAN_MOUNT && fullDisk === 'before') disk.fill();
    const began = performance.now();
    box.spawn([...installed.command, 'run', ...options, '--', ...command], {
      stdio: 'ignore',
      env: faults.hostileEnvironment ? hostile : {},
    });
    const pid = await box.marked(`${round}`);
    if (CAN_MOUNT && fullDisk === 'during') disk.fill();
    if (faults.filesRemoved) installed.remove();
    installed.setClock(faults.clockHours * 3.6e6);
    for (const pause of again === null ? [after] : [after, again]) {
      await sleep(pause);
      assert.ok(isAlive(pid) || performance.now() - began >= TTL, 'it was stopped early');
      kill(victims);
    }
    // With either alive, nothing needs to be started.
    if (victims === 'both') await box.ok(['status']);
    await until(() => !isAlive(pid), 'the deadline');
    if (CAN_MOUNT) disk.makeRoom();
    const { end } = await box.ended(`round-${round}`);
    assert.ok(end.reason === 'ttl' || backgrounds, end.reason);
    // The next round's monitor is of its own copy.
    await until(() => box.helpers('run', '__attach').length === 0, 'the controller to go');
    await box.ok(['status']);
    kill('monitor');
    installed.setClock(0);
  }

  it(`loses no deadline or record, and hits no bystander, in ${rounds} rounds of faults`, async function () {
    this.timeout(30_000 + rounds * 15_000);
    if (CAN_MOUNT) disk.mount(box, `${2 + Math.ceil(rounds / 20)}m`);
    box.write('preload.cjs', '');
    const bystander = box.spawn(['sh', '-c', 'while :; do sleep 1; done']);
    const plans = fc.sample(fc.noBias(plan), { seed: Number(process.env.FUZZ_SEED ?? 2027), numRuns: rounds });
    for (const [round, each] of plans.entries()) {
      await play(round, each).catch((error) =>
        assert.fail(`round ${round}, ${JSON.stringify(each)}: ${error.message}`),
      );
    }
    assert.deepEqual([(await box.json('history', '--limit', '0')).length, isAlive(bystander.pid)], [rounds, true]);
  });
});
