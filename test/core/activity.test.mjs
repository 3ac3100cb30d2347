import assert from 'node:assert/strict';
import fc from 'fast-check';
import { activeTime, addPause } from '../../src/core/activity/active-time.ts';
import { shiftTimes } from '../../src/core/activity/shift-times.ts';
import { newActivity } from '../../src/core/activity/activity.ts';
import { findCycle, newRepeats, noteCall } from '../../src/core/activity/repeats.ts';
import { forAll } from '../support/property.mjs';
import { Story } from '../support/story.mjs';

const tokens = (input) => ({ input, output: 0, cacheRead: 0, cacheWrite: 0 });

describe('activity', () => {
  it('moves only life for heartbeats, retries, requests and usage', () => {
    const story = new Story().prompt();
    const began = story.now;
    story
      .pass('5s')
      .emit('heartbeat')
      .emit('retry', { inMs: 1 })
      .emit('request-start')
      .emit('usage', { tokens: tokens(1) });
    assert.deepEqual([story.activity.lastLife, story.activity.lastProgress], [began + 5000, began]);
  });

  it('counts the last usage of each id, and every one with none', () => {
    forAll(fc.array(fc.tuple(fc.constantFrom('a', 'b', undefined), fc.nat(1000))), (usages) => {
      const story = new Story();
      for (const [id, input] of usages) story.emit('usage', { id, tokens: tokens(input) });
      const counted = new Map(usages.map(([id, input], index) => [id ?? index, input]));
      assert.equal(
        story.activity.tokens.input,
        [...counted.values()].reduce((sum, input) => sum + input, 0),
      );
    });
  });

  it('leaves each paused moment out once, however pauses overlap', () => {
    const stretch = fc.tuple(fc.nat(60), fc.nat(60));
    forAll(fc.array(stretch), stretch, (pauses, [from, length]) => {
      const activity = newActivity(0);
      for (const [start, span] of pauses) addPause(activity, start, start + span);
      const moments = Array.from({ length }, (_, index) => from + index);
      const awake = moments.filter((at) => !pauses.some(([start, span]) => at >= start && at < start + span));
      assert.equal(activeTime(activity, from, from + length), awake.length);
    });
  });

  it('judges the same after the system clock has been set', () => {
    for (const by of [-7.2e6, 7.2e6]) {
      const story = new Story().prompt().pass('9m');
      shiftTimes(story.activity, by);
      story.now += by;
      assert.deepEqual([story.pass('59s').raised, story.pass('1s').raised], [[], ['no-progress']]);
    }
  });

  it("keeps a tool open when its prompt's row is written after it", () => {
    const story = new Story().pass('1s').emit('tool-start', { id: '1', name: 'Bash' });
    assert.equal(story.emit('turn-start', { human: true, at: story.now - 200 }).state.state, 'tool');
  });

  it('closes the tool whose result was too large to read, and no other', () => {
    const story = new Story()
      .prompt()
      .emit('tool-start', { id: 'a', name: 'Read' })
      .emit('tool-start', { id: 'b', name: 'Bash' });
    story
      .emit('line-skipped', { head: 'garbage', oversize: false })
      .emit('line-skipped', { head: '{"id":"a","out', oversize: true });
    assert.deepEqual([...story.main.tools.keys()], ['b']);
    assert.equal(story.emit('line-skipped', { head: '{"out', oversize: true }).main.tools.size, 0);
  });

  it('finds a cycle exactly when the latest calls are one', () => {
    forAll(
      fc.array(fc.nat(2), { maxLength: 10 }),
      fc.array(fc.nat(9), { minLength: 1, maxLength: 17 }),
      fc.nat(4),
      (before, cycle, rounds) => {
        const calls = [...before, ...Array(rounds).fill(cycle).flat()];
        const repeats = newRepeats();
        for (const step of calls)
          noteCall(repeats, { name: 'Read', input: { step }, since: 0 }, { output: '', error: false }, 0);
        const repeatsThrice = (length) =>
          calls.length >= 3 * length &&
          calls.slice(-3 * length).every((step, index, tail) => step === tail[index % length]);
        assert.equal(
          findCycle(repeats, 3)?.names.length,
          Array.from({ length: 16 }, (_, index) => index + 1).find(repeatsThrice),
        );
      },
    );
  });
});
