import assert from 'node:assert/strict';
import { changeLimits, parseLimitChanges, parseLimits } from '../../src/core/model/limits.ts';
import { parseSettings } from '../../src/core/model/settings.ts';
import { aProcess, HARNESS, observe, PROMPT, THE_TOP } from '../support/observed.mjs';

const GIB = 2 ** 30;
const holding = (own, tool = 0) => ({
  after: '1s',
  machine: { processes: [{ ...THE_TOP, rssBytes: own * GIB }, aProcess(7, { sid: 7, rssBytes: tool * GIB })] },
});
const FAILS = { events: [...PROMPT, { type: 'failure', kind: 'auth', status: 401, resetsAt: null }] };

describe('--stop-on', () => {
  const reasons = (stopOn, ...steps) => observe(steps, { limits: { stopOn } }).orders.map(({ reason }) => reason);

  it('takes a list or words, is turned off, and names what it refuses', () => {
    assert.deepEqual(parseLimits({ stopOn: 'Looping, failed' }), parseLimits({ stopOn: ['looping', 'failed'] }));
    assert.deepEqual(changeLimits({ stopOn: ['failed'] }, parseLimitChanges({ stopOn: 'off' })), {});
    for (const stopOn of ['loop', 'leftovers', '', 'off,failed'])
      assert.throws(() => parseLimits({ stopOn }), /--stop-on/);
  });

  it('stops for a listed alert and no other', () => {
    assert.deepEqual(reasons('memory', holding(9)), ['alert']);
    assert.deepEqual(reasons('looping,failed', holding(9)), []);
  });

  it('lets a harness take a failure back', () => {
    assert.deepEqual(reasons('failed', FAILS, { after: '2s' }), ['alert']);
    assert.deepEqual(reasons('failed', FAILS, { after: '1s', events: [{ type: 'turn-resume' }] }, { after: '2s' }), []);
  });

  it('lets a turn that is under way mend a failure, until it fails too', () => {
    const again = { after: '1s', events: PROMPT };
    const later = { after: '2s' };
    const failsAgain = { ...FAILS, after: '1s' };
    assert.deepEqual(reasons('failed', FAILS, again, later), []);
    assert.deepEqual(reasons('failed', { slot: 1, session: 1, events: PROMPT }, FAILS, later), []);
    assert.deepEqual(reasons('failed', FAILS, failsAgain, again, later), ['alert']);
    const mended = { events: [...PROMPT, { type: 'answer' }] };
    assert.deepEqual(reasons('failed', FAILS, failsAgain, mended, failsAgain, again, later), []);
  });

  it('stops a headless harness that never begins', () => {
    const machine = { transcribed: false, harnesses: [{ ...HARNESS, known: false, headless: true }] };
    const { orders, run } = observe([{ machine }, { after: '10m' }], { limits: { stopOn: 'no-progress' } });
    assert.deepEqual(
      orders.map(({ reason }) => reason),
      ['alert'],
    );
    assert.doesNotMatch(run.notes.join(), /cannot be measured/);
  });

  it("does not act on a transcript that may be another run's, and says so", () => {
    const ambiguous = { after: '2s', machine: { faults: [{ is: 'same-folder', harness: 'agent' }] } };
    const { orders, run } = observe([FAILS, ambiguous], { limits: { stopOn: 'failed,memory' } });
    assert.deepEqual(orders, []);
    assert.match(run.notes.join(), /--stop-on failed cannot be measured/);
  });
});

describe('the memory alert', () => {
  const standing = (...steps) => observe(steps).run.alerts.map(({ until }) => until === null);

  it("counts the harness's own processes and no tool's, and does not flicker", () => {
    assert.deepEqual(standing(holding(1, 20)), []);
    assert.deepEqual(standing(holding(8.1), holding(7.9), holding(8.1)), [true]);
    assert.deepEqual(standing(holding(8.1), holding(2)), [false]);
  });

  it('takes the largest harness of a run, and not their sum', () => {
    const agents = (...sizes) => {
      const processes = sizes.map((size, index) => aProcess(200 + index, { rssBytes: size * GIB }));
      const harnesses = processes.map(({ pid }) => ({ ...HARNESS, pids: [pid] }));
      return { after: '1s', machine: { topIsShell: true, processes: [THE_TOP, ...processes], harnesses } };
    };
    assert.deepEqual(standing(agents(5, 5, 5)), []);
    assert.deepEqual(standing(agents(1, 9)), [true]);
  });

  it('takes a size with a unit', () => {
    assert.equal(parseSettings({ warnMemory: '1.5 GiB' }).settings.warnMemory, 1.5 * GIB);
    assert.match(parseSettings({ warnMemory: 300 }).problems[0], /not a size/);
  });
});
