import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { parseProfile, runArguments } from '../../../src/editor/launch/profile.ts';

describe('a profile', () => {
  const commandOf = (fields) => runArguments({ name: 'n', ...fields }, null).slice(3);

  it('goes to a shell only when its command needs one', () => {
    assert.deepEqual(commandOf({ command: ' claude  --model=opus ' }), ['claude', '--model=opus']);
    assert.deepEqual(commandOf({ command: 'my agent', args: ['a; b'] }), ['my agent', 'a; b']);
    for (const command of ['a && b', 'KEY=1 a', 'a "b c"', 'a *', 'a ~/b', 'a\nb']) {
      assert.equal(commandOf({ command }).at(-1), command);
    }
  });

  it('keeps a name that looks like an option from being one', () => {
    assert.deepEqual(runArguments({ name: '--relay', command: 'a' }, null), ['run', '--name=--relay', '--', 'a']);
  });

  it('is refused with the key and the value that are wrong', () => {
    const refused = (fields, message) =>
      assert.throws(() => parseProfile({ name: 'n', command: 'a', ...fields }), message);
    refused({ command: undefined }, /command is missing/);
    refused({ tll: '1h' }, /"tll" is not a key/);
    refused({ relay: 'yes' }, /relay cannot be "yes"/);
    refused({ grace: 'soon' }, /grace: "soon" is not a duration/);
    refused({ ttl: '1m', toolTimeout: '2m' }, /--tool-timeout 2m could never fire/);
  });
});
