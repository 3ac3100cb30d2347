import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { describe, it } from 'mocha';
import { generateContributions } from '../../../scripts/manifest/contributions.mjs';
import { parseDuration } from '../../../src/core/model/duration.ts';
import { LIMITS } from '../../../src/core/model/limits.ts';
import { SETTINGS } from '../../../src/core/model/settings.ts';
import { profileSchema } from '../../../src/editor/launch/profile.ts';
import { RUN_ACTIONS } from '../../../src/editor/run-actions.ts';
import { DESCRIPTORS } from '../../../src/harnesses/descriptors.ts';

const manifest = readFileSync(new URL('../../../package.json', import.meta.url), 'utf8');
const { contributes } = JSON.parse(manifest);
const settings = Object.assign({}, ...contributes.configuration.map(({ properties }) => properties));
const profileKeys = settings['stallwatch.profiles'].items.properties;
const sorted = (object) => Object.keys(object).sort();
const without = (object, ...keys) => Object.fromEntries(Object.entries(object).filter(([key]) => !keys.includes(key)));

describe('package.json', () => {
  it('is what the tables give, or else needs `npm run manifest`', () => {
    assert.deepEqual(contributes, { ...contributes, ...JSON.parse(JSON.stringify(generateContributions())) });
  });

  it('names no harness', () => {
    for (const { name } of DESCRIPTORS) assert.doesNotMatch(manifest, new RegExp(`\\b${name}\\b`, 'i'));
  });

  it('has a described setting for each key of config.json, with its default, that no workspace can set', () => {
    assert.deepEqual(
      sorted(without(settings, 'stallwatch.profiles')),
      sorted(SETTINGS).map((name) => `stallwatch.${name}`),
    );
    for (const [name, { default: value }] of Object.entries(SETTINGS)) {
      const setting = settings[`stallwatch.${name}`];
      assert.deepEqual([setting.default, setting.scope], [value, name === 'traces' ? 'window' : 'machine'], name);
      assert.ok(setting.markdownDescription, name);
    }
  });

  it('gives profiles and tasks the keys that the extension reads, among them every limit', () => {
    assert.deepEqual(sorted(profileKeys), sorted(profileSchema.shape));
    for (const [name, { help }] of Object.entries(LIMITS)) assert.equal(profileKeys[name].description, `${help}.`);
    const taskKeys = contributes.taskDefinitions[0].properties;
    assert.deepEqual(sorted(without(taskKeys, 'profile')), sorted(without(profileKeys, 'name', 'background')));
  });

  it("checks the spelling of a profile's keys as it does a task's", () => {
    const [{ patternProperties }] = settings['stallwatch.profiles'].items.allOf;
    for (const [name, task] of Object.entries(without(contributes.taskDefinitions[0].properties, 'profile'))) {
      const spelling = Object.entries(patternProperties).find(([keys]) => new RegExp(keys).test(name))?.[1];
      assert.deepEqual({ ...profileKeys[name], ...spelling }, task);
    }
    assert.doesNotMatch('soon', new RegExp(contributes.taskDefinitions[0].properties.ttl.pattern));
  });

  it('validates durations as the CLI does', () => {
    const pattern = new RegExp(settings['stallwatch.warnSilence'].pattern);
    for (const good of ['500ms', '90s', '15m', '1.5h', '1h30m', '2 hours', '40d', '30', '0', 'off']) {
      assert.match(good, pattern);
      assert.ok(parseDuration(good, 'test') >= 0);
    }
    for (const bad of ['', 'soon', '-3s', '5x', '1,5h']) assert.doesNotMatch(bad, pattern);
  });

  it("has a command and an entry in the tree's menu for each action on a run", () => {
    for (const name of Object.keys(RUN_ACTIONS)) {
      const isIt = ({ command }) => command === `stallwatch.${name}`;
      assert.ok(contributes.commands.some(isIt), name);
      assert.ok(contributes.menus['view/item/context'].find(isIt).when.includes(`\\b${name}\\b`), name);
    }
  });
});
