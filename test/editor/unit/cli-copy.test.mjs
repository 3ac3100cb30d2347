import assert from 'node:assert/strict';
import fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { keepCopy, planCopy, pruneCopies } from '../../../src/editor/backend/cli-copy.ts';
import { CLI, NODE, useSandbox } from '../../support/sandbox.mjs';

describe("the editor's copy of the CLI", () => {
  const box = useSandbox();
  const bin = () => box.path('bin');

  it('runs with its parts, among ES modules, and is mended if one is lost', async () => {
    box.write('package.json', '{ "type": "module" }');
    const copy = await planCopy(CLI, bin());
    await Promise.all([keepCopy(copy), keepCopy(copy)]);
    fs.rmSync(join(dirname(copy.script.path), 'relay.cjs'));
    await keepCopy(copy);
    assert.equal(await box.spawn([NODE, copy.script.path, 'run', '--relay', '--', 'true']).exited, 0);
  });

  it('is another when only a part differs', async () => {
    const bundled = box.write('dist/cli.js', '');
    const placeWith = async (code) => (box.write('dist/a.cjs', code), (await planCopy(bundled, bin())).script.path);
    assert.notEqual(await placeWith('1'), await placeWith('2'));
  });

  it('is deleted when long unused, as is a single file of 0.1', async () => {
    const copy = await planCopy(CLI, bin());
    await keepCopy(copy);
    for (const name of ['cli-old/cli.cjs', 'cli-old.cjs', 'path/stallwatch']) box.write(`bin/${name}`, '');
    for (const name of fs.readdirSync(bin())) fs.utimesSync(join(bin(), name), 0, 0);
    await keepCopy(copy);
    await pruneCopies(bin());
    assert.deepEqual(fs.readdirSync(bin()), [basename(dirname(copy.script.path)), 'path']);
  });
});
