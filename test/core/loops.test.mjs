// Each loop beside the healthy run that looks most like it.
import assert from 'node:assert/strict';
import { digest, isSameResult } from '../../src/core/activity/noise.ts';
import { onlyWaits } from '../../src/core/activity/waiting-calls.ts';
import { codexRollout } from '../../src/harnesses/codex/rollout.ts';
import { copilotEvents } from '../../src/harnesses/copilot/events.ts';
import { observe, repeat } from '../support/observed.mjs';
import { codex, eventsOf } from '../support/rows.mjs';

describe('a result', () => {
  const same = ([text, a, b], error = true) =>
    isSameResult(digest(text.replace('§', a), error), digest(text.replace('§', b), error));

  for (const pair of [
    ['(node:§) Warning', 812, 90211],
    ['==§==ERROR: AddressSanitizer', 812, 9021],
    ["thread 'main' (§) panicked", 812, 9021],
    ['run.sh: line 3: § Segmentation fault', 812, 9021],
    ['app[§]: refused', 812, 9021],
    ['see hs_err_pid§.log', 812, 9021],
    ['<Job object at 0x§>', '7f3a2c1b9d60', '7fe01188aa10'],
    ['expected com.app.Job@§', '1b6d3586', '4554617c'],
    ['/home/me/.npm/_logs/§Z-debug-0.log', '2027-01-02T12_00_01_120', '2027-01-02T12_00_09_871'],
    ['report-§.xml', '20270102-120001', '20270102-120109'],
    ['/tmp/fixture-§/out.json', 'aZ3kQp', 'bqwert'],
    ['/tmp/tmp§/a.py', 'kqzvbnwe', 'oplmxsdr'],
    ['/tmp/go-build§/a.test', 123456789, 3987654321],
    ['/tmp/pytest-of-me/pytest-§/a0', 9, 10],
    ['C:\\Users\\me\\AppData\\Local\\Temp\\§.tmp', 'x1k9a2bq', 'p0z7m3cd'],
    ['saved to /home/me/s/tool-results/§.txt', 'b4k2j9x1q', 'bz81mm0pa'],
  ]) {
    it(`is not new for ${pair[0]}`, () => assert.ok(same(pair)));
  }

  for (const pair of [
    ['§ failing', 1200, 1199],
    ['will process § files', 1200, 1100],
    ['[main §] fix', '1b6d358', '4554617'],
    ['crc 0x§', '1b6d3586', '4554617c'],
    ['dist/main.§.js', '1b6d3586', '4554617c'],
    ['listening on localhost:§', 41234, 39877],
    ['FAIL (app.js:§)', 812, 902],
    ['items[§] = null', 812, 902],
    ['/tmp/project/src/§.java', 'UserService', 'CartHandler'],
    ['/tmp/queue/item-§.json', '0999', '1000'],
    ['src/templates/§.html', 'a1b2c3', 'z9y8x7'],
  ]) {
    it(`is new for ${pair[0]}`, () => assert.ok(!same(pair)));
  }

  for (const [text, ...values] of [
    ['converted IMG_§.jpg', '20240610_103012', '20240611_113012'],
    ['Applied version §', '20240610103012', '20240611103012'],
    ['Closed thread #§', 4811, 4818],
    ['done: /tmp/queue/§.json', 'k3f9a2', 'p81zq0'],
    ['0x§ in main ()', '0000555555555149', '000055555555514d'],
  ]) {
    it(`is new for ${text}, unless it is or reads like an error`, () => {
      const sameAfter = (head) => same([`${head}\n${text}`, ...values], false);
      const fine = ['', '0 failed, no errors', '{"error": null}', 'src/errors.ts', 'Process exited with code 0'];
      const bad = ['TypeError: x', '10 failed', 'Segmentation fault', 'Process exited with code 1'];
      assert.deepEqual([...fine, ...bad].filter(sameAfter), bad);
      assert.ok(same([text, ...values], true));
    });
  }

  it('is not new for the name of a saved success', () =>
    assert.ok(same(['saved to /s/tool-results/§.txt', 'b4k2j9x1q', 'bz81mm0pa'], false)));
});

describe('a pause', () => {
  it('makes a poll of a look, and not of a test or a build', () => {
    const waits = (command) => onlyWaits('Bash', `sleep 30; ${command}`);
    assert.deepEqual(
      ['npm test', 'CI=1 npx jest a', 'cd a && go test ./...', 'make 2>&1', './run_tests.sh'].filter(waits),
      [],
    );
    const looks = [
      './build-status',
      'docker logs test',
      'tail build',
      'make status',
      'npm run build-status',
      'test -e done',
      `find build -name '*.whl'`,
      'bk build view 812',
      `pgrep -l 'node|jest|vitest'`,
    ];
    assert.deepEqual(looks.filter(waits), looks);
  });
});

describe('a loop without tools', () => {
  const turn = (text, start = {}, ...work) => ({
    after: '2s',
    events: [{ type: 'turn-start', human: false, ...start }, ...work, { type: 'answer', text }, { type: 'turn-end' }],
  });
  const call = (n) => [
    { type: 'tool-start', id: 'a', name: 'Edit', input: n },
    { type: 'tool-end', id: 'a', output: '' },
  ];
  const five = (step) => [1, 2, 3, 4, 5].map(step);
  const messages = (steps) => observe(steps).run.alerts.map(({ message }) => message);

  it('is the same or an empty answer, until the harness gives up', () => {
    assert.deepEqual(messages(repeat(4, turn('Waiting.'))), []);
    assert.match(messages(repeat(9, turn('Waiting.'))).join('|'), /^same answer 9 times in 16s[^|]*$/);
    assert.match(messages(repeat(5, turn(' ')))[0], /^an empty answer 5 times/);
    assert.notEqual(observe([...repeat(5, turn('')), { after: '10s' }]).run.alerts[0].until, null);
  });

  it('is not an answer to a person, to news or to a schedule, nor one after work', () => {
    assert.deepEqual(messages(repeat(5, turn('Done.', { human: true }))), []);
    assert.deepEqual(messages(repeat(5, turn('Noted.', { news: true }))), []);
    assert.deepEqual(messages(repeat(5, turn('Done.', {}, { type: 'steered' }))), []);
    assert.deepEqual(messages(repeat(5, { ...turn('All is well.'), after: '30m' })), []);
    assert.deepEqual(messages(five((n) => turn('Done.', {}, ...call(n)))), []);
    assert.deepEqual(messages(five((n) => turn(`${n} are left.`))), []);
  });

  it('is not the same call either, after news or on a schedule', () => {
    assert.match(messages(repeat(5, turn('Done.', {}, ...call(1))))[0], /^same Edit/);
    assert.deepEqual(messages(repeat(5, turn('Done.', { news: true }, ...call(1)))), []);
    assert.deepEqual(messages(repeat(5, { ...turn('Done.', {}, ...call(1)), after: '30m' })), []);
  });

  it("is not an answer to Copilot's notification, or after Codex's web search", () => {
    const untimed = (format, row) => eventsOf(format, [row]).map(({ type }) => ({ type }));
    const notified = untimed(copilotEvents, { type: 'system.notification', data: {} });
    const searched = untimed(codexRollout, codex('response_item', { type: 'web_search_call' }));
    for (const news of [notified, searched]) assert.deepEqual(messages(repeat(6, turn('Going on.', {}, ...news))), []);
    assert.equal(observe([turn('Done.'), { events: notified }]).run.state, 'idle');
  });

  it('is one compaction after another, unless work lies between', () => {
    const start = { events: [{ type: 'turn-start', human: true }] };
    const compacts = (...work) => ({ after: '3m', events: [...work, { type: 'compaction' }] });
    assert.match(messages([start, ...repeat(5, compacts())])[0], /^compacted 5 times in 12m/);
    assert.deepEqual(messages([start, ...five((n) => compacts(...call(n)))]), []);
  });

  it("takes a goal's turn for no person's, and a turn of unknown origin for one", () => {
    const start = (turn_trigger) => codex('event_msg', { type: 'task_started', turn_attribution: { turn_trigger } });
    assert.deepEqual(
      ['goal', 'exec', 'new'].map((trigger) => eventsOf(codexRollout, [start(trigger)])[0].human),
      [false, true, true],
    );
  });
});
