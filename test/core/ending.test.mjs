import assert from 'node:assert/strict';
import fc from 'fast-check';
import { changeDeadline, deadlineIn, deadlineTime, nestBudget } from '../../src/core/model/deadline.ts';
import { advanceEnding, exitCodeFor, formatForensics } from '../../src/core/model/ending.ts';
import { forAll } from '../support/property.mjs';

const stop = fc.record({
  type: fc.constant('stop'),
  reason: fc.constantFrom('ttl', 'idle', 'turn', 'inactivity', 'tokens', 'stopped'),
  limit: fc.nat(),
  forceDue: fc.nat(),
});
const exit = { exitCode: fc.nat(255), signal: fc.constant(null) };
const gone = fc.record({ type: fc.constant('gone'), reason: fc.constantFrom('exited', 'lost'), ...exit });
const swept = fc.record({ type: fc.constant('swept'), forced: fc.boolean(), ...exit });

describe('endings', () => {
  it('has one ending, with the first cause, in every order of stop, expiry and exit', () => {
    forAll(
      fc.array(fc.oneof(stop, gone, swept), { maxLength: 8 }),
      fc.oneof(stop, gone),
      swept,
      (events, last, sweep) => {
        const all = [...events, last, sweep];
        const ends = new Set();
        let state = { cause: null, stopping: null, end: null };
        all.forEach((event, now) => {
          const before = state;
          state = advanceEnding(state, event, now);
          if (state.end) ends.add(state.end);
          if (before.stopping && state.stopping) assert.ok(state.stopping.due <= before.stopping.due);
        });
        const first = all.findIndex((event) => event.type !== 'swept');
        assert.deepEqual(
          [state.cause.reason, state.cause.at, ends.size, state.stopping],
          [all[first].reason, first, 1, null],
        );
      },
    );
  });

  it("exits by the cause, whatever the harness's own code", () => {
    assert.deepEqual(
      ['ttl', 'tokens', 'stopped', 'exited'].map((reason) => exitCodeFor(reason, 0)),
      [124, 124, 143, 0],
    );
  });

  it('writes forensics as numbers and enums, leaving out what is unknown', () => {
    const record = {
      cause: { reason: 'idle', at: 9000, limit: 5000 },
      startedAt: 1000,
      slept: 0,
      takeovers: 1,
      end: { forced: true },
    };
    assert.equal(
      formatForensics(record, { sinceLife: 100, sinceProgress: 5000, inFlight: 'model', inFlightFor: 4000 }),
      'reason=idle limit=5000 runAge=8000 sinceLife=100 sinceProgress=5000 lifeAheadOfProgress=4900 inFlight=model inFlightFor=4000 slept=0 takeovers=1 forced=1 survivors=0',
    );
    assert.equal(
      formatForensics({ ...record, end: { forced: true, survivors: 2 } }, null),
      'reason=idle limit=5000 runAge=8000 slept=0 takeovers=1 forced=1 survivors=2 unreadable=1',
    );
  });
});

describe('deadlines', () => {
  it("keeps an inner run's stop inside the outer deadline", () => {
    forAll(
      fc.option(fc.integer({ min: 1 }), { nil: undefined }),
      fc.nat(),
      fc.integer({ min: 2 }),
      (own, grace, left) => {
        const inner = nestBudget(own, grace, left);
        assert.ok(
          inner.ttl >= 1 && inner.ttl <= (own ?? Infinity) && inner.grace <= grace && inner.ttl + inner.grace <= left,
        );
      },
    );
    assert.deepEqual(nestBudget(undefined, 30_000, 600_000), { ttl: 570_000, grace: 30_000 });
    assert.deepEqual(nestBudget(5000, 1000, 600_000), { ttl: 5000, grace: 1000 });
  });

  it('shows a deadline by the clock as it is now set', () => {
    const deadline = deadlineIn(60_000, { wall: 5_000_000, elapsed: 100 });
    assert.equal(deadlineTime(deadline, { wall: 5_010_003, elapsed: 10_100 }), 5_060_000);
    assert.equal(deadlineTime(deadline, { wall: 1_410_000, elapsed: 10_100 }), 1_460_000);
  });

  it('extends from the deadline, and only one that exists', () => {
    const extend = { kind: 'extend', ms: 500 };
    assert.equal(
      changeDeadline(deadlineIn(1000, { wall: 0, elapsed: 0 }), extend, { wall: 900, elapsed: 900 }).due,
      1500,
    );
    assert.throws(() => changeDeadline(null, extend, { wall: 0, elapsed: 0 }), /no deadline to extend/);
  });
});
