import assert from 'node:assert/strict';
import fs from 'node:fs';
import { CONVERGED, lines, tick } from '../support/rows.mjs';
import { standing, useSandbox } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';
import { openWindow } from '../support/window.mjs';

const TRACE = '.allium-loop/goal.trace.jsonl';

describe('loops', () => {
  const box = useSandbox();
  const age = (name, hours) => fs.utimesSync(box.path(name), ...Array(2).fill(new Date(Date.now() - hours * 3.6e6)));

  it('pushes a stall in a folder that appears later, and its recovery', async () => {
    const window = await openWindow(box);
    box.append(TRACE, tick(1, 5));
    const { id } = await window.sees(({ harness, name }) => harness === 'allium' && name === 'goal');
    box.append(TRACE, tick(2, 5));
    await window.sees((run) => standing(run).includes('not-converging'));
    box.append(TRACE, tick(3, 0, CONVERGED));
    await window.sees((run) => run.id === id && run.loop.convergence.converged && standing(run).length === 0);
    assert.deepEqual(
      window.notices.map(({ alert }) => alert.kind),
      ['not-converging'],
    );
  });

  it('makes a second loop in the file a new run, and the first history, once', async () => {
    box.append(TRACE, tick(1, 5), tick(2, 5));
    const [first] = await box.json('status');
    box.append(TRACE, tick(1, 9));
    const [second] = await box.json('status');
    assert.deepEqual([second.id === first.id, second.alerts], [false, []]);
    process.kill(await box.monitor(), 'SIGKILL');
    assert.deepEqual(
      (await box.json('history')).map(({ id, end }) => [id, end.turnOpen]),
      [[first.id, true]],
    );
    assert.equal((await box.json('status'))[0].id, second.id);
  });

  it('takes a trace untouched for an hour for history, whatever is pending, until it goes on', async () => {
    box.append(TRACE, tick(1, 5), tick(2, 5));
    box.write(
      '.allium-loop/.timing-pending.json',
      JSON.stringify({ byId: { a: { start: Date.now(), agent: 'weed' } }, fifo: [] }),
    );
    age(TRACE, 2);
    const window = await openWindow(box);
    const [filed] = await box.json('history');
    assert.deepEqual([await box.json('status'), standing(filed), window.notices], [[], [], []]);
    box.append(TRACE, tick(3, 5));
    await window.sees((run) => run.id === filed.id && standing(run).length === 1);
    assert.deepEqual(await box.json('history'), []);
  });

  it('keeps one run when the model rewrites the file, and files it when the file goes', async () => {
    const window = await openWindow(box);
    box.write(TRACE, lines([tick(1, 5)]));
    const { id } = await window.sees((run) => run.loop);
    box.write(TRACE, lines([tick(1, 5, { phases: ['weed'] }), tick(2, 4)]));
    await window.sees((run) => run.id === id && run.loop.ticks.length === 2);
    assert.deepEqual(await box.json('history'), []);
    fs.rmSync(box.path('.allium-loop'), { recursive: true });
    assert.equal((await box.ended(id)).loop.ticks.length, 2);
  });

  it('reports a bad line with its file, line and cause, and reads the rest', async () => {
    box.append(TRACE, tick(1, 5), tick(2, 5, { weed: 'greenish' }), tick(3, 5));
    assert.match(
      await box.ok(['status']),
      /! not converging: tick 3.*\n.*goal\.trace\.jsonl:2: its "weed" is "greenish"/,
    );
  });

  it('reports wasted phases and timings, of which a `ts` may be absent', async () => {
    const phases = [{ name: 'weed', reason: 'spec changed' }];
    box.append(TRACE, tick(1, 5), tick(2, 5, { phases }), tick(3, 5, { phases }));
    box.append(
      '.allium-loop/timings.jsonl',
      { agent: 'allium:weed', duration_ms: 1000 },
      { ts: new Date(), agent: 'allium:weed', duration_ms: '3000' },
    );
    const text = await box.ok(['show', 'goal']);
    assert.match(text, /weed +2, 3 +spec changed/);
    assert.match(text, /allium:weed +2 +4s +2s +3s/);
  });

  it("finds a subproject's loop, and not a neighbour's", async () => {
    box.append(`packages/a/${TRACE}`, tick(1, 5));
    box.append(`../neighbour/${TRACE}`, tick(1, 5));
    await openWindow(box, { folders: [box.path('../neighbour')] });
    assert.deepEqual(
      (await box.json('status')).map(({ cwd }) => cwd),
      [box.path('packages/a')],
    );
  });

  it('follows the files and fields that `traces` names', async () => {
    const window = await openWindow(box, {
      traces: [{ files: ['logs/*.jsonl'], fall: ['errors'], rise: ['eval.score'] }],
    });
    box.append('logs/tune.jsonl', { errors: 3, eval: { score: 1 } }, { errors: 3, eval: { score: 2 } });
    await window.sees((run) => run.name === 'tune' && run.alerts.length === 0);
    box.append('logs/tune.jsonl', { errors: 3, eval: { score: 2 } });
    assert.match((await window.sees((run) => run.alerts.length > 0)).alerts[0].message, /errors 3, eval.score 2/);
  });

  it('joins a loop to the run in its folder, and tells one window once', async () => {
    const [idle, focused] = [await openWindow(box), await openWindow(box, { folders: [], focused: true })];
    const id = await box.detach([], ['sleep', '1000']);
    await idle.sees((run) => run.id === id);
    box.append(TRACE, tick(1, 5), tick(2, 5));
    await idle.sees((run) => run.joinedTo === id);
    await focused.sees((run) => run.id === id && standing(run).includes('not-converging'));
    await until(() => focused.notices.length > 0);
    assert.equal((await box.json('show', id)).report.loops[0].ticks.length, 2);
    assert.deepEqual([idle.notices, focused.notices.map(({ run }) => run.id)], [[], [id]]);
  });

  it('prints escapes in a trace as text', async () => {
    box.append(
      '.allium-loop/\x1b[31mred.trace.jsonl',
      tick(1, 5, { phases: ['\x1b]0;title\x07\x9b'] }),
      tick(2, 5, { weed: '\x1b[2J' }),
    );
    const [{ id }] = await box.json('status');
    const printed = [await box.ok(['status']), await box.ok(['show', id]), await box.ok(['show', id, '--json'])].join(
      '',
    );
    assert.deepEqual(
      [...printed].filter((character) => /\p{Cc}/u.test(character) && character !== '\n'),
      [],
    );
  });
});
