import assert from 'node:assert/strict';
import fc from 'fast-check';
import { formatCountdown, formatDuration, parseDeadlineChange, parseDuration } from '../../src/core/model/duration.ts';
import { forAll, mangled } from '../support/property.mjs';

describe('durations', () => {
  it('reads each spelling', () => {
    const spellings = {
      500: ['500ms', '0.5', '.5s', '500 milliseconds'],
      90_000: ['90s', '90', ' 90 S ', '1m30s', '1 minute 30 seconds', '1.5 min', '0:01:30', 'PT1M30S'],
      5_400_000: ['1.5h', '1h30m', '1H 30M', '1 hour and 30 minutes', '1h, 30m', '90 mins'],
      3_456_000_000: ['40d', '40 days', 'P40D'],
      0: ['0', 'off', 'OFF', '0s'],
      1: ['0.0001ms'],
    };
    for (const [ms, texts] of Object.entries(spellings))
      for (const text of texts) assert.equal(parseDuration(text, 'x'), Number(ms), text);
  });

  it('refuses the rest, naming the option and the value', () => {
    for (const text of [
      '',
      'soon',
      '5x',
      '-3s',
      '1,5h',
      '1h30',
      '1:30',
      '1e3',
      'Infinity',
      'NaN',
      '1 month',
      '5s!',
      '0x10',
      '9999d',
    ]) {
      assert.throws(() => parseDuration(text, '--ttl'), { message: new RegExp(`^--ttl: "${text}" is`) });
    }
  });

  it('tells setting, extending and removing a deadline apart', () => {
    assert.deepEqual(['1h', '+15m', 'off', '0'].map(parseDeadlineChange), [
      { kind: 'set', ms: 3_600_000 },
      { kind: 'extend', ms: 900_000 },
      { kind: 'off' },
      { kind: 'off' },
    ]);
    assert.throws(() => parseDeadlineChange('+0'), /extends by nothing/);
  });

  it('counts down as a clock', () => {
    assert.deepEqual([-5, 1, 299_000, 3_899_000, 3_456_000_000].map(formatCountdown), [
      '0:00',
      '0:01',
      '4:59',
      '1:04:59',
      '40d',
    ]);
  });

  it('reads back what it writes', () => {
    forAll(fc.nat(23), fc.nat(59), (hours, minutes) => {
      const ms = (hours * 60 + minutes) * 60_000;
      assert.equal(parseDuration(formatDuration(ms), 'x'), ms);
    });
  });

  it('gives a whole number in range or a clear error, for any text', () => {
    forAll(fc.oneof(fc.string(), mangled('1.5 hours and 30m')), (text) => {
      try {
        const ms = parseDuration(text, 'x');
        assert.ok(Number.isSafeInteger(ms) && ms >= 0, `${ms}`);
      } catch (error) {
        assert.match(error.message, /^x: ".*" is (not a duration|longer)/);
      }
    });
  });
});
