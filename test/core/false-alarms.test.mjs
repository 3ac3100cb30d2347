import assert from 'node:assert/strict';
import { isPoll } from '../../src/harnesses/codex/polls.ts';
import { codexRollout } from '../../src/harnesses/codex/rollout.ts';
import { observe, PROMPT, START } from '../support/observed.mjs';
import { codex, eventsOf } from '../support/rows.mjs';

describe('a quiet connection', () => {
  /** A look at it, when it last sent and received so many seconds into the run. */
  const look = (after, sent, received) => {
    const own = [{ port: 1, sent: 9000, lastSentAt: START + sent * 1000, lastReceivedAt: START + received * 1000 }];
    return {
      after,
      happened: (at) => [{ type: 'traffic', reading: { at, own, relayed: [], shared: [] }, failure: null }],
    };
  };
  const alerts = (...looks) => observe([{ events: PROMPT }, look('10s', 0, 0.1), ...looks]).run.alerts;
  const kinds = (...looks) => alerts(...looks).map(({ kind }) => kind);

  it('is a back-off after attempts that were each answered at once, for as long as one could last', () => {
    assert.deepEqual(kinds(look('4m', 100, 100.1)), []);
    assert.deepEqual(kinds(look('6m', 100, 100.1)), ['silent-stream']);
  });

  it('is dead after a first attempt, one with no answer, or one that streamed', () => {
    for (const times of [
      [0, 0.1],
      [100, 50],
      [100, 110],
    ])
      assert.deepEqual(kinds(look('4m', ...times)), ['silent-stream']);
  });

  it('is not said to receive bytes when they were only the refusal of an attempt', () => {
    assert.doesNotMatch(alerts(look('10m', 600, 600.1))[0].message, /bytes/);
    assert.match(alerts(look('10m', 0, 600))[0].message, /bytes still arrive/);
  });
});

describe('Codex', () => {
  it('polls from a script that writes nothing and starts no work', () => {
    const scripts = {
      'text(await tools.write_stdin({session_id: 1, chars: ""}))': true,
      'await tools.exec_command({cmd: "sleep 30"}); await tools.write_stdin({session_id: 1})': true,
      'await tools.write_stdin({session_id: 1, chars: "y"})': false,
      'await tools.write_stdin({session_id: 1, chars})': false,
      'await tools.exec_command({cmd: "make"}); await tools.write_stdin({session_id: 1})': false,
      'text(1)': false,
    };
    for (const [script, polls] of Object.entries(scripts)) assert.equal(isPoll('exec', script), polls, script);
  });

  it('ends a turn at its words in a version that marks no turns, unless a call follows', () => {
    const stateAfter = (...rows) => observe([{ events: eventsOf(codexRollout, rows) }]).run.state;
    const said = ['user_message', 'agent_message'].map((type) => codex('event_msg', { type }, START));
    assert.equal(stateAfter(said[0]), 'model');
    assert.equal(stateAfter(...said), 'idle');
    assert.equal(stateAfter(...said, codex('response_item', { type: 'function_call', call_id: 'a' }, START)), 'tool');
    assert.equal(stateAfter(codex('event_msg', { type: 'task_started' }, START), ...said), 'model');
  });
});
