import assert from 'node:assert/strict';
import fs from 'node:fs';
import { parseSince } from '../../src/core/model/since.ts';
import { useSandbox } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';
import { openWindow } from '../support/window.mjs';

describe('the history', () => {
  const box = useSandbox();

  it('takes a duration or a local date for --since, and names anything else', () => {
    const now = new Date(2027, 0, 31, 12).getTime();
    assert.deepEqual(
      ['12h', ' 43200 ', '2027-01-31', '2027-01-31 00:00', '31 Jan 2027'].map((text) => parseSince(text, now)),
      Array(5).fill(new Date(2027, 0, 31).getTime()),
    );
    for (const text of ['01/02/2027', 'yesterday', '', 'off', '2027-02-31'])
      assert.throws(() => parseSince(text, now), /--since: ".*" is neither/);
  });

  it('filters and totals from its index, which it mends, and from which a deleted run goes', async () => {
    fs.cpSync(new URL('../fixtures/state-1', import.meta.url), box.state, { recursive: true });
    const window = await openWindow(box);
    const found = async (filter) =>
      (await window.request('history', { limit: 9, offset: 0, filter })).runs.map(({ name }) => name);
    for (const name of ['first', 'second'])
      await box.ok(['run', '--name', name, '--', ...box.fake(`emit('usage', { input: 600 });`)]);
    await until(() => box.read('../state/ended.jsonl').includes('second'));
    assert.deepEqual([await found('NIGHT'), await found('exited')], [['nightly'], ['second', 'first']]);

    fs.rmSync(`${box.state}/runs/${(await box.json('show', 'first')).id}/seen.json`);
    assert.match(
      await box.ok(['history', '--since=1m', '--limit=1']),
      /second.*\nIn all: 2 runs, .*, 1,200 tokens.\n$/,
    );
    await window.request('delete', { run: 'nightly' });
    assert.doesNotMatch(box.read('../state/ended.jsonl'), /nightly/);
  });
});
