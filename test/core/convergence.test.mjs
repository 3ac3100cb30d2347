import assert from 'node:assert/strict';
import fc from 'fast-check';
import { addTick, convergenceOf, findConvergenceAlert, newTrajectory } from '../../src/core/loops/convergence.ts';
import { describeAlertFact } from '../../src/core/present/fact-words.ts';
import { buildReport } from '../../src/core/present/report.ts';
import { forAll } from '../support/property.mjs';

function follow(points, goals = { fall: ['a', 'b'], rise: [] }, phases = []) {
  const trajectory = newTrajectory(goals);
  points.forEach(([a, b], index) =>
    addTick(trajectory, { tick: index + 1, metrics: { a, b }, phases }, index * 60_000),
  );
  return trajectory;
}

describe('convergence', () => {
  it('agrees with counting back from the last tick', () => {
    forAll(
      fc.array(fc.tuple(fc.nat(2), fc.nat(2)), { minLength: 1 }),
      fc.integer({ min: 1, max: 3 }),
      (points, threshold) => {
        const isFlat = (index) =>
          index > 0 &&
          points[index].some(Boolean) &&
          points[index].every((value, each) => value >= points[index - 1][each]);
        let flatTicks = 0;
        while (isFlat(points.length - 1 - flatTicks)) flatTicks++;
        assert.deepEqual(convergenceOf(follow(points), threshold), {
          stalled: flatTicks >= threshold,
          flatTicks,
          sinceTick: flatTicks ? points.length - flatTicks + 1 : null,
          converged: !points.at(-1).some(Boolean),
        });
      },
    );
  });

  it('names the tick, what is stuck at which value, and for how long', () => {
    const { fact } = findConvergenceAlert(
      follow([
        [5, 0],
        [5, 0],
        [5, 0],
      ]),
      1,
      120_000,
    );
    assert.equal(describeAlertFact(fact), 'tick 3: flat for 2 ticks (2m), since tick 2, at a 5');
  });

  it('alerts on two metrics that trade places, which is never flat', () => {
    const trading = follow([
      [2, 1],
      [1, 2],
      [2, 1],
    ]);
    assert.equal(convergenceOf(trading, 1).stalled, false);
    assert.match(describeAlertFact(findConvergenceAlert(trading, 1, 0).fact), /^tick 3: back where tick 1 was/);
  });

  it('follows a metric that should rise', () => {
    const goals = { fall: [], rise: ['b'] };
    assert.deepEqual(
      [
        follow(
          [
            [0, 1],
            [0, 2],
          ],
          goals,
        ).flatTicks,
        follow(
          [
            [0, 2],
            [0, 1],
          ],
          goals,
        ).flatTicks,
      ],
      [0, 1],
    );
  });

  it('reports the phases that ran on flat ticks, and the times of calls', () => {
    const { ticks } = follow(
      [
        [5, 0],
        [5, 0],
        [5, 0],
        [4, 0],
      ],
      undefined,
      [{ name: 'weed', reason: 'spec changed' }],
    );
    const timings = [100, 900, 200, 300].map((durationMs) => ({ agent: 'weed', durationMs }));
    const run = { name: 'x', alerts: [], startedAt: new Date(0).toISOString(), state: 'running' };
    const { report } = buildReport(run, [], [{ ticks, timings }], 0);
    assert.deepEqual(report.loops[0].wastedPhases, [{ name: 'weed', ticks: [2, 3], reasons: ['spec changed'] }]);
    assert.deepEqual(report.subagents, [{ name: 'weed', calls: 4, totalMs: 1500, medianMs: 250, slowestMs: 900 }]);
  });
});
