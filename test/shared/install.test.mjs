// Each way of installing, run outside the checkout. .ci/run installs from the git URL first, which needs the network.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync, realpathSync } from 'node:fs';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { tick } from '../support/rows.mjs';
import { NODE, standing, useSandbox } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

describe('an installed copy', () => {
  const box = useSandbox();
  const run = (cwd, command, ...args) =>
    execFileSync(command, args, { cwd, env: box.env, encoding: 'utf8', stdio: 'pipe' });

  async function doesTheMainJob(...program) {
    const partsIn = (folder) => readdirSync(folder).filter((name) => name.endsWith('.cjs'));
    assert.deepEqual(partsIn(dirname(realpathSync(program.at(-1)))), partsIn(`${ROOT}/dist`));
    assert.equal(await box.spawn([...program, 'run', '--relay', '--', 'true']).exited, 0);
    assert.equal(await box.spawn([...program, 'run', '--ttl', '500ms', '--', 'sleep', '1000']).exited, 124);
    box.append('.allium-loop/a.trace.jsonl', tick(1, 5), tick(2, 5));
    const json = (command) => JSON.parse(run(box.project, ...program, command, '--json'));
    assert.deepEqual([json('history')[0].end.reason, standing(json('status')[0])], ['ttl', ['not-converging']]);
    await until(() => box.processes().length === 0);
  }

  it('works from the tarball', async () => {
    const [{ filename }] = JSON.parse(run(ROOT, 'npm', 'pack', '--json', '--pack-destination', box.home));
    run(box.home, 'npm', 'install', '--offline', '--prefix', box.home, filename);
    await doesTheMainJob(`${box.home}/node_modules/.bin/stallwatch`);
  });

  it('works from the .vsix', async () => {
    run(ROOT, 'npm', 'run', 'package');
    run(box.home, 'unzip', `${ROOT}/stallwatch.vsix`);
    await doesTheMainJob(NODE, `${box.home}/extension/dist/cli.js`);
  });

  (process.env.GIT_INSTALL ? it : it.skip)('works from a git URL', async () => {
    await doesTheMainJob(`${process.env.GIT_INSTALL}/node_modules/.bin/stallwatch`);
  });
});
