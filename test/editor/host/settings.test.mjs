import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { until } from '../../support/until.mjs';
import { sandbox, setSetting } from './host.mjs';

const config = () => JSON.parse(sandbox.read('state/config.json'));

describe('settings', () => {
  it('reach config.json, and a reset removes only its own key', async () => {
    sandbox.write('state/config.json', { ...config(), warnRepeats: 9 });
    await setSetting('warnSilence', '45s');
    await until(() => config().warnSilence === '45s');
    await setSetting('warnSilence', undefined);
    await until(() => !('warnSilence' in config()));
    assert.equal(config().warnRepeats, 9);
    assert.deepEqual(config().discoverIn, [sandbox.root]);
  });
});
