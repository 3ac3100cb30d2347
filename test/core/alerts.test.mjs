// Fixing one side of a pair usually breaks the other, so each test has both.
import assert from 'node:assert/strict';
import { addPause } from '../../src/core/activity/active-time.ts';
import { findDeadlineAlert } from '../../src/core/judge/alerts.ts';
import { Story } from '../support/story.mjs';

const times = (count, act) => Array.from({ length: count }, (_, index) => act(index));
const bash = (story, command, output) => story.call('Bash', { command }, output);

describe('alerts', () => {
  it('is quiet for thinking and compaction, and alerts on a dead stream or keepalives for ever', () => {
    const thinking = new Story().prompt().pass('205s', (story) => story.socket(true));
    assert.deepEqual(thinking.raised, []);
    assert.equal(thinking.waitingOn, 'model, receiving');

    const dead = new Story().prompt().pass('119s', (story) => story.socket(false));
    assert.deepEqual(dead.raised, []);
    assert.deepEqual(dead.pass('1s', (story) => story.socket(false)).standing, ['silent-stream']);
    assert.equal(dead.waitingOn, 'model, no bytes for');
    assert.deepEqual(dead.emit('request-end').standing, []);

    const pinging = new Story().prompt().pass('30m', (story) => story.emit('heartbeat').socket(true));
    assert.deepEqual(pinging.raised, ['no-progress']);
    assert.match(pinging.messages[0], /for 30m; bytes still arrive/);
  });

  it('does not call a stream silent when its connection cannot be seen', () => {
    assert.deepEqual(new Story().prompt().pass('9m').raised, []);
  });

  it('is quiet for a silent test run, and alerts on a tool in a pager or with no process', () => {
    const started = () => new Story().prompt().emit('tool-start', { id: '1', name: 'Bash' });
    assert.deepEqual(started().pass('2h', (story) => story.process('pytest', true)).raised, []);
    assert.deepEqual(started().pass('20m', (story) => story.process('sleep', false)).raised, []);
    assert.match(started().pass('30m', (story) => story.process('less', false)).messages[0], /^Bash waits on less/);
    assert.deepEqual(started().pass('30m').raised, ['quiet-tool']);
  });

  it('is quiet for Ctrl+Z, and alerts on a tree stopped otherwise', () => {
    for (const byUser of [true, false]) {
      const story = new Story().prompt();
      story.signs.stopped = { name: 'git', pid: 7, since: story.now, byUser };
      assert.deepEqual(story.pass('1h').raised, byUser ? [] : ['suspended']);
    }
  });

  it('is quiet for a parent whose subagent works, and alerts on a subagent that repeats one search', () => {
    for (const same of [false, true]) {
      const story = new Story().prompt().emit('tool-start', { id: 'a', name: 'Agent', delegates: true });
      const helper = story.subagent('Explore');
      times(364, (index) => story.pass('9s').call('Grep', { pattern: same ? 'x' : `x${index}` }, 'nothing', helper));
      assert.deepEqual(story.raised, same ? ['looping'] : []);
      assert.equal(story.waitingOn, 'subagent Explore');
      if (same) assert.equal(story.messages[0], 'same Grep and result 364 times in 1h, in subagent Explore');
    }
  });

  it('alerts on a subagent that is wedged', () => {
    const story = new Story().prompt().emit('tool-start', { id: 'a', name: 'Agent', delegates: true });
    story.subagent('Explore');
    assert.deepEqual(story.pass('10m').raised, ['no-progress']);
  });

  it('is quiet for an interim result, and alerts on a harness that never exits', () => {
    const story = new Story().prompt();
    story.signs.headless = true;
    const helper = story.subagent('Explore');
    story.emit('turn-end').pass('5m', () => story.emit('progress', {}, helper));
    story.emit('turn-end', {}, helper).pass('5m', () => story.process('make', true));
    assert.deepEqual(story.raised, []);
    story.signs.tools.count = 0;
    assert.deepEqual(story.pass('1m').raised, ['not-exiting']);
    assert.deepEqual(new Story().prompt().emit('turn-end').pass('3h').raised, []);
  });

  it('is quiet for an announced back-off, and alerts once on retries that never succeed', () => {
    const patient = new Story().prompt().emit('retry', { inMs: 3_600_000 }).pass('65m');
    assert.deepEqual([patient.raised, patient.state.state], [[], 'retrying']);
    const hopeless = new Story().prompt();
    times(60, (index) =>
      hopeless
        .emit('retry', { inMs: 1000 * (index + 1) ** 1.5 })
        .pass('30s')
        .emit('request-start'),
    );
    assert.deepEqual(hopeless.raised, ['no-progress']);
    assert.deepEqual(hopeless.emit('request-end').standing, []);
  });

  it('is quiet for polling, for different commands and for new results', () => {
    const story = new Story().prompt();
    times(20, () => bash(story, 'sleep 30 && ./build-status', 'running'));
    times(20, () => bash(bash(story, 'sleep 30', ''), 'gh run view 7', 'in progress'));
    times(20, () =>
      story.emit('tool-start', { id: 'p', name: 'Peek', input: {}, waits: true }).emit('tool-end', { id: 'p' }),
    );
    times(20, () => story.call('wait_for_job', { job: 'b1' }, 'running'));
    times(30, (index) => bash(story, `git show HEAD~${index}`, 'ok'));
    times(20, (index) => bash(story.call('Edit', { file: 'a' }, 'ok'), 'npm test', `${20 - index} failed in 1.2s`));
    times(20, () => story.call('private', undefined, undefined));
    times(20, (index) => story.call('delete_item', { id: index }, 'ok'));
    times(20, (index) => story.call('TaskCreate', { description: `job ${index}` }, 'ok'));
    assert.deepEqual(story.raised, []);
  });

  it('alerts on the same call with only times, ids and timeouts changing, and on a cycle of six', () => {
    const same = new Story().prompt();
    const again = (n) =>
      same.call(
        'Bash',
        n % 2
          ? { command: 'npm test', timeout: 1000 * n, description: `try ${n}` }
          : { description: 'x', command: 'npm test' },
        `Chunk ID: a${n}f\nWall time: ${n}.2 seconds\n2027-01-02T12:00:0${n}Z 3 failed (${n}0 ms)\nProcess Group PGID: ${n}`,
      );
    times(4, again);
    assert.deepEqual(same.raised, []);
    assert.equal(again(4).messages[0], 'same Bash (npm) and result 5 times in 5s');
    assert.deepEqual(bash(same, 'git diff', '').standing, []);

    const cycle = new Story().prompt();
    times(29, (index) => bash(cycle.call('Bash', { command: 'sleep 1' }, ''), `step ${index % 6}`, 'ok'));
    assert.deepEqual(cycle.raised, []);
    assert.match(bash(cycle, 'step 5', 'ok').messages[0], /^same 6 calls .* 5 times/);
  });

  it("restarts the count at a person's prompt, and not at the harness's own", () => {
    for (const human of [true, false]) {
      const story = new Story();
      times(12, () => bash(story.prompt(human), 'make', 'error').emit('turn-end'));
      assert.deepEqual(story.raised, human ? [] : ['looping']);
    }
  });

  it('names no part of a command line but its program', () => {
    const story = new Story().prompt();
    times(5, () => bash(story, 'KEY=sk-secret curl -H sk-secret', ''));
    times(5, () => story.call('login', 'hunter2', ''));
    times(5, () => bash(story, 'pkill app; sleep 5; npm test', 'failed'));
    assert.deepEqual(
      story.messages.map((message) => message.split(' and')[0]),
      ['same Bash', 'same login', 'same Bash (pkill)'],
    );
  });

  it('is quiet for a permission prompt, and alerts on a spin', () => {
    const asked = new Story()
      .prompt()
      .emit('tool-start', { id: '1', name: 'Bash' })
      .emit('needs-you', { reason: 'permission' });
    assert.equal(asked.pass('3h').state.state, 'needs-you');
    assert.deepEqual(asked.emit('progress').pass('20m').raised, []);
    const spin = new Story().prompt();
    spin.signs.cpuPercent = 100;
    assert.match(spin.pass('10m').messages[0], /spinning a core/);
  });

  it('says "may need you" of a call with no process only where approvals leave no record', () => {
    const story = new Story().prompt().emit('tool-start', { id: '1', name: 'exec_command' }).pass('5s');
    assert.equal(story.state.state, 'tool');
    story.signs.asksUnseen = true;
    assert.match(story.waitingOn, /^may need you/);
  });

  it('is quiet after 8 hours of sleep, but for a request that has had no byte since', () => {
    for (const bytes of [true, false]) {
      const story = new Story().prompt().pass('10s', (each) => each.socket(true));
      addPause(story.activity, story.now, (story.now += 8 * 3_600_000));
      story.signs.wokeAt = story.now;
      assert.deepEqual(story.pass('19s', (each) => each.socket(bytes)).raised, []);
      assert.deepEqual(story.pass('1s', (each) => each.socket(bytes)).raised, bytes ? [] : ['silent-stream']);
    }
  });

  it("is quiet for the user's own session, and alerts on an orphan that spends", () => {
    const spend = (story) =>
      story.emit('progress').emit('usage', { tokens: { input: 1, output: 1, cacheRead: 0, cacheWrite: 0 } });
    const story = new Story().prompt().pass('5m', spend);
    story.signs.abandonedAt = story.now;
    assert.deepEqual(story.pass('1m').raised, []);
    assert.deepEqual(story.pass('5m', spend).raised, ['unattended']);
  });

  it('judges nothing from records that it cannot read', () => {
    const story = new Story().prompt();
    story.signs.transcript = 'unreadable';
    assert.deepEqual([story.pass('1h').raised, story.state.state], [[], 'running']);
  });

  it('warns in the last 5 minutes of a TTL, or its last tenth', () => {
    const near = (ttl, left) => findDeadlineAlert({ ttl }, left) !== null;
    assert.deepEqual(
      [near(7.2e6, 301e3), near(7.2e6, 300e3), near(6e5, 61e3), near(6e5, 60e3)],
      [false, true, false, true],
    );
  });
});
