import assert from 'node:assert/strict';
import { tick } from '../support/rows.mjs';
import { useSandbox } from '../support/sandbox.mjs';

describe('check', () => {
  const box = useSandbox();

  it('exits 0, 1 for a standing alert, and 2 for a file that it cannot read', async () => {
    const fine = box.append('fine.trace.jsonl', tick(1, 5), tick(2, 5), tick(3, 4));
    const flat = box.append('flat.trace.jsonl', tick(1, 5), tick(2, 5));
    const unreadable = [
      box.path('missing'),
      box.project,
      box.write('notes.txt', 'hello\n'),
      box.append('other.jsonl', { a: 1 }),
      box.write('empty.jsonl', ''),
    ];
    assert.deepEqual([(await box.cli(['check', fine])).code, (await box.cli(['check', fine, flat])).code], [0, 1]);
    const { code, out } = await box.cli(['check', '--json', flat, ...unreadable]);
    const [read, ...failed] = JSON.parse(out);
    assert.deepEqual(
      [code, read.format, read.convergence],
      [2, 'trace', { stalled: true, flatTicks: 1, sinceTick: 2, converged: false }],
    );
    assert.deepEqual(
      failed.map((each) => Object.keys(each)),
      Array(5).fill(['file', 'error']),
    );
  });

  it('takes its thresholds from a config as Windows saves it, and starts no monitor', async () => {
    box.write('../state/config.json', '\ufeff{\r\n  "warnFlatTicks": 2\r\n}\r\n');
    assert.match(
      await box.ok(['check', box.append('a.trace.jsonl', tick(1, 5), tick(2, 5))]),
      /not converged; no alerts/,
    );
    assert.deepEqual(box.processes(), []);
  });

  it('sums up timings, and names a bad line by file and number', async () => {
    const { out, err } = await box.cli([
      'check',
      box.append('timings.jsonl', { agent: 'weed', duration_ms: 1500 }, { agent: 'weed' }),
    ]);
    assert.match(out, /weed: 1 call, 1.5s in all/);
    assert.match(err, /timings.jsonl:2: its "duration_ms" is missing/);
  });
});

describe('doctor', () => {
  const box = useSandbox();

  it('says what can be seen, and why the rest cannot', async () => {
    box.write('../bin/codex', '#!/bin/sh\n', 0o755);
    const text = await box.ok(['doctor'], { env: { PATH: `${box.path('../bin')}:/usr/bin:/bin` } });
    assert.match(text, /^yes +process table/m);
    assert.match(text, /^yes +codex +.*bin\/codex; 0 running/m);
    assert.match(text, /^- +buzz-acp +not on PATH/m);
  });
});
