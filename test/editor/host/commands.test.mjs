import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { afterEach, describe, it } from 'mocha';
import { until } from '../../support/until.mjs';
import { command, extension, sandbox, setSetting, vscode } from './host.mjs';

describe('commands', () => {
  afterEach(() => sandbox.stopRuns());

  it('are all registered', async () => {
    const registered = await vscode.commands.getCommands();
    const missing = extension.packageJSON.contributes.commands.filter(({ command }) => !registered.includes(command));
    assert.deepEqual(missing, []);
  });

  it('start a profile with its limits and relay, extend it, stop it and run it again', async () => {
    const limits = { ttl: '10m', idleTimeout: '5m', maxTokens: '2M', relay: true, grace: 1 };
    await setSetting('profiles', [{ name: 'limited', command: 'sleep 600', background: true, ...limits }]);
    await command('start', 'limited');
    const run = await sandbox.live('limited');
    assert.deepEqual(run.limits, { ttl: 600_000, idleTimeout: 300_000, maxTokens: 2_000_000 });
    assert.deepEqual([run.relay, run.detached, run.profile, run.cwd], [true, true, 'limited', sandbox.workspace]);

    await command('extend', run.id);
    assert.equal(Date.parse((await sandbox.live('limited')).deadline) - Date.parse(run.deadline), 900_000);
    await command('stop', run.id);
    assert.equal((await sandbox.ended('limited')).end.reason, 'stopped');
    await command('runAgain', run.id);
    assert.notEqual((await sandbox.live('limited')).id, run.id);
  });

  for (const background of [true, false]) {
    it(`pass arguments, folder and variables untouched ${background ? 'to the background' : 'to a terminal'}`, async () => {
      const name = `verbatim-${background}`;
      const cwd = sandbox.folder(`project/${name}`);
      const args = ['a b', `'"`, '$(touch injected)', '`touch injected`', '${env:HOME}', '${workspaceFolder}', '*', ''];
      const record = `const { GREETING, ELECTRON_RUN_AS_NODE } = process.env;
        fs.writeFileSync('got.json', JSON.stringify([process.argv.slice(1), { GREETING, ELECTRON_RUN_AS_NODE }]))`;
      const program = { command: 'node', args: ['-e', record, ...args], env: { GREETING: 'hello' } };
      await setSetting('profiles', [{ name, ...program, cwd: name, background, ttl: 'off' }]);
      await command('start', name);
      await sandbox.ended(name);
      assert.deepEqual(JSON.parse(sandbox.read(`project/${name}/got.json`)), [args, { GREETING: 'hello' }]);
      assert.deepEqual(readdirSync(cwd), ['got.json']);
    });
  }

  it("run a profile's finally command after its TTL", async () => {
    const ending = { ttl: '1s', finally: 'echo $STALLWATCH_END_REASON > reason', finallyTimeout: '1m' };
    await setSetting('profiles', [{ name: 'brief', command: 'sleep 600', background: true, ...ending }]);
    await command('start', 'brief');
    assert.equal(await until(() => sandbox.read('project/reason')), 'ttl\n');
  });

  it('stop the leftovers of an ended run', async () => {
    const id = await sandbox.start('untidy', [], ['sh', '-c', 'sleep 600 &']);
    await until(async () => (await sandbox.json('show', id)).leftovers.length === 1);
    await command('stop', id);
    assert.deepEqual((await sandbox.json('show', id)).leftovers, []);
  });
});
