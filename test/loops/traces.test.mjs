import assert from 'node:assert/strict';
import fc from 'fast-check';
import { parseSettings } from '../../src/core/model/settings.ts';
import { checkFile } from '../../src/cli/replay.ts';
import { alliumTrace } from '../../src/loops/traces.ts';
import { forAll } from '../support/property.mjs';
import { CONVERGED, lines, tick } from '../support/rows.mjs';
import { useSandbox } from '../support/sandbox.mjs';

const FLAT = { stalled: true, flatTicks: 1, sinceTick: 2, converged: false };

describe('traces', () => {
  const box = useSandbox();
  const check = (text, settings = {}) => checkFile(box.write('a.trace.jsonl', text), parseSettings(settings).settings);

  it('calls a regression flat, and a rise in passed alone', () => {
    assert.deepEqual(check(lines([tick(1, 5), tick(2, 6)])).convergence, FLAT);
    assert.deepEqual(check(lines([tick(1, 5), tick(2, 5, { tests: { passed: 50, failed: 5 } })])).convergence, FLAT);
  });

  it('takes weed turning clean for progress, and never calls a converged loop flat', () => {
    assert.deepEqual(check(lines([tick(1, 5), tick(2, 5, { weed: 'clean' })])).alerts, []);
    assert.deepEqual(check(lines([tick(1, 0, CONVERGED), tick(2, 0, CONVERGED)])).alerts, []);
  });

  it('starts afresh when a second loop appends from tick 1', () => {
    const { alerts, convergence } = check(lines([tick(1, 2), tick(2, 2), tick(1, 9)]));
    assert.deepEqual([alerts, convergence.flatTicks], [[], 0]);
  });

  it('keeps two stalls apart', () => {
    const { alerts } = check(lines([tick(1, 5), tick(2, 5), tick(3, 4), tick(4, 4)]));
    assert.deepEqual(
      alerts.map(({ until }) => until === null),
      [false, true],
    );
  });

  it('reads lines as a model writes them', () => {
    const loose = {
      Tick: '2',
      TESTS: { Passed: '5', failed: ' 5' },
      weed: ' Dirty',
      uncoveredObligations: 3,
      'Open Questions': { blocking: '0' },
      phases: ['weed', {}],
      extra: 1,
    };
    const { convergence, skippedLines } = check(`\ufeff${JSON.stringify(tick(1, 5))}\r\n\r\n${JSON.stringify(loose)}`);
    assert.deepEqual([convergence, skippedLines], [FLAT, 0]);
  });

  it('reports each bad line with its number and cause, and reads the rest', () => {
    const bad = [
      tick(2, 5, { weed: 'greenish' }),
      tick(2, 5, { tests: { passed: 5 } }),
      tick(2, 5, { open_questions: 2 }),
      tick(2, 1.5),
    ];
    const { convergence, problems } = check(`{oops\n${lines([tick(1, 5), ...bad, tick(2, 5)])}`);
    assert.deepEqual(convergence, FLAT);
    assert.deepEqual(
      problems.map(({ line, cause }) => `${line}: ${cause}`),
      [
        '1: it is not a JSON object',
        '3: its "weed" is "greenish", not "clean" or "dirty"',
        '4: it has no "tests.failed"',
        '5: it has no "open_questions.blocking"',
        '6: its "tests.failed" is 1.5, not a whole number',
      ],
    );
  });

  it('follows any loop whose files and fields are named', () => {
    const traces = [{ files: '*.trace.jsonl', fall: 'lint.errors', rise: ['score'] }];
    const step = (errors, score) => ({ lint: { errors }, score });
    assert.equal(check(lines([step(4, 0.5), step(4, 0.6)]), { traces }).convergence.stalled, false);
    assert.deepEqual(check(lines([step(4, 0.5), step(4, 0.5)]), { traces }).convergence, FLAT);
  });

  it('gives a tick or a cause, for any value in any field', () => {
    forAll(fc.constantFrom(...Object.keys(tick(1, 1)), 'phases', 'durations_s'), fc.jsonValue(), (key, value) => {
      const read = alliumTrace.read({ ...tick(1, 1), [key]: value }, 1);
      assert.ok(read.bad || Object.values(read.metrics).every(Number.isInteger));
    });
  });
});
