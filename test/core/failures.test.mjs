import assert from 'node:assert/strict';
import { describeSummary } from '../../src/core/present/wording.ts';
import { observe, PROMPT, START } from '../support/observed.mjs';

const failure = (fields) => ({ type: 'failure', kind: 'billing', status: 400, resetsAt: null, ...fields });
const FAILS = { after: '1s', events: [...PROMPT, failure()] };
const ANSWERS = { after: '1s', events: [...PROMPT, { type: 'answer' }, { type: 'turn-end' }] };
const alerts = ({ run }) => run.alerts.map(({ kind, until }) => [kind, until === null]);
const ends = (reason, exitCode, at = START + 1500) => ({
  after: '1s',
  machine: { processes: [] },
  record: {
    phase: 'ended',
    cause: { reason, at, limit: null },
    end: { at, exitCode, signal: null, forced: false, survivors: 0 },
  },
});

describe('a failed turn', () => {
  it('is a state and an alert, and no finished turn', () => {
    const seen = observe([FAILS, { after: '1s', events: [{ type: 'turn-end' }] }]);
    assert.deepEqual([seen.run.state, seen.run.failure], ['failed', { kind: 'billing', status: 400, resetsAt: null }]);
    assert.deepEqual(
      seen.changes.map(({ kind }) => kind),
      ['started', 'alert'],
    );
  });

  it("is mended by the model's next answer, and not by a prompt, an interruption or a subagent", () => {
    assert.deepEqual(alerts(observe([FAILS, ANSWERS])), [['failed', false]]);
    assert.equal(
      observe([FAILS, { events: [...PROMPT, { type: 'tool-start', id: '1', name: 'Bash' }] }]).run.failure,
      null,
    );
    const helper = { slot: 1, events: [{ type: 'subagent', name: 'helper' }, ...ANSWERS.events] };
    assert.deepEqual(alerts(observe([FAILS, { events: [...PROMPT, { type: 'turn-end' }] }, helper])), [
      ['failed', true],
    ]);
  });

  it("is not a subagent's, nor one that the harness takes back", () => {
    assert.deepEqual(alerts(observe([{ events: [{ type: 'subagent', name: 'helper' }, ...FAILS.events] }])), []);
    assert.deepEqual(alerts(observe([{ events: [...FAILS.events, { type: 'turn-resume' }] }])), []);
  });

  it('stands on a run that ended so, unless our stop brought it about', () => {
    const last = (reason) => observe([{ events: PROMPT }, { ...ends(reason, 1, START + 1000), events: [failure()] }]);
    assert.deepEqual(alerts(last('exited')), [['failed', true]]);
    assert.match(describeSummary(last('exited').run, START), /^x failed: out of credit \(HTTP 400\)\. It ran/);
    assert.deepEqual(alerts(last('ttl')), []);
    assert.deepEqual(alerts(observe([FAILS, ends('ttl', 143)])), [['failed', true]]);
  });

  it('outlasts the monitor, and does not come back when its transcript is read again', () => {
    assert.deepEqual(alerts(observe([FAILS, { restart: [] }])), [['failed', true]]);
    assert.equal(observe([FAILS, ANSWERS, { restart: [], events: [failure({ at: START + 1000 })] }]).run.failure, null);
  });

  it('is told from an interruption by the exit code, where the turn was only dropped', () => {
    const dropped = { after: '1s', events: [{ type: 'request-start', exitTells: true }, { type: 'turn-end' }] };
    const kindAt = (code, ...more) => observe([dropped, ...more, ends('exited', code)]).run.failure?.kind;
    assert.deepEqual(
      [145, 173, 1, 0, 130, 143, null].map((code) => kindAt(code)),
      ['auth', 'rate-limit', 'other', ...Array(4).fill(undefined)],
    );
    assert.equal(kindAt(145, ANSWERS), undefined);
    assert.equal(observe([{ after: '1s', events: PROMPT }, ends('exited', 145)]).run.failure, null);
  });
});
