import assert from 'node:assert/strict';
import { lifetimeOf, nestDeadline } from '../../src/core/model/deadline.ts';
import { newRecord } from '../../src/core/model/record.ts';
import { ProcessTable } from '../../src/system/process-table.ts';
import { reader } from '../../src/system/processes.ts';
import { findRunMembers } from '../../src/system/run-members.ts';
import { CLI, NODE, useSandbox } from '../support/sandbox.mjs';

describe('a run inside a run', () => {
  const box = useSandbox();
  const inside = (...options) => [NODE, CLI, 'run', '--grace', '1m', ...options, '--'];

  it('follows the outer deadline either way and at any depth, within its own TTL', async () => {
    const command = [...inside('--name', 'middle'), ...inside('--name', 'inner', '--ttl', '3h'), 'sleep', '1000'];
    const outer = await box.detach([], command);
    await box.when('inner', ({ pid }) => pid);
    const minutesLeft = ({ deadline }) => Math.round((Date.parse(deadline) - Date.now()) / 60_000);
    for (const [change, minutes] of Object.entries({ '1h': 58, '+1h': 118, '10m': 8, off: 180, '5h': 180 })) {
      await box.ok(['ttl', outer, change]);
      await box.when('inner', (run) => minutesLeft(run) === minutes);
    }
    await box.ok(['ttl', 'inner', '+1h']);
    await box.ok(['ttl', outer, '10m']);
    await box.when('inner', (run) => minutesLeft(run) === 8);
    assert.match((await box.cli(['ttl', 'inner', '+15m'])).err, /that of the run around it/);
    await box.ok(['ttl', outer, 'off']);
    await box.when('inner', (run) => minutesLeft(run) === 240);
    await box.ok(['ttl', outer, '3s']);
    assert.equal((await box.ended('inner')).end.reason, 'ttl');
  });

  it('gets its own grace back when there is room for it', () => {
    const graceWithin = (outerDue) => nestDeadline({ own: null, grace: 30, outerDue }, { wall: 0, elapsed: 0 }).grace;
    assert.deepEqual([10, 1000, null].map(graceWithin), [5, 30, 30]);
  });

  it('is looked into once, however many runs are around it', () => {
    const tops = Array.from({ length: 30 }, () => reader.get(box.spawn(['sleep', '1000']).pid));
    const records = tops.map((top, at) => newRecord({ id: `r${at}`, parent: `r${at - 1}`, top, born: top.born }));
    const table = ProcessTable.read();
    let looks = 0;
    const withTag = table.withTag.bind(table);
    table.withTag = (...args) => (looks++, withTag(...args));
    const counts = records.map((record) => findRunMembers(table, record, undefined, records, () => null).length);
    assert.deepEqual([counts[0], counts.at(-1), looks <= 2 * records.length], [30, 1, true]);
  });
});

describe('a TTL that was set while the run ran', () => {
  it('is told as the whole time that the run was given', () => {
    const record = { startedAt: 1000, born: 490 };
    assert.equal(lifetimeOf(record, { at: 41_000, due: 40_500, ttl: 40_000 }), 40_000);
    assert.equal(lifetimeOf(record, { at: 61_000, due: 60_490, ttl: 40_000 }), 60_000);
  });
});
