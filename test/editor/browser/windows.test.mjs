import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { loopingCalls, tick } from '../fixtures/traces.mjs';
import { until } from '../../support/until.mjs';
import { useEditor } from './hooks.mjs';

describe('a multi-root window and an empty one', () => {
  const editor = useEditor({
    prepare(sandbox) {
      const profile = { name: 'of-api', command: 'sleep 600', background: true, ttl: '1h' };
      sandbox.write('api/.vscode/settings.json', { 'stallwatch.profiles': [profile] });
      const folders = [{ path: 'project' }, { path: 'api' }];
      return {
        workspace: sandbox.write('both.code-workspace', { folders, settings: { 'stallwatch.warnRepeats': 99 } }),
      };
    },
  });

  it("watch every folder, run a folder's profile there, and keep the workspace out of config.json", async () => {
    const { window, sandbox } = editor;
    sandbox.append('api/.allium-loop/second.trace.jsonl', tick(1, 5), tick(2, 5));
    await window.statusShows('second: not converging');
    sandbox.append('api/.allium-loop/second.trace.jsonl', tick(3, 0));
    await window.command('Stallwatch: Start Harness…');
    await window.pick('of-api');
    assert.equal((await sandbox.live('of-api')).cwd, sandbox.folder('api'));
    assert.doesNotMatch(sandbox.read('state/config.json'), /warnRepeats/);
  });

  it('share one monitor, one state, one notification and a snooze', async () => {
    const { window, sandbox } = editor;
    const monitor = await sandbox.monitorPid();
    const empty = await editor.open({ ew: true });
    const both = [window, empty];
    await empty.command('Stallwatch: Start Harness…');
    await empty.pick('Type a command…');
    await empty.answer('as you would type it', 'sleep 600');
    await empty.pick('In the background');
    await empty.answer('Pick a TTL', '1h');
    const run = await sandbox.live('sleep');
    assert.equal(run.cwd, sandbox.env.HOME);

    sandbox.report(run.id, ...loopingCalls());
    for (const each of both) await each.statusShows('sleep: looping');
    const counts = () => Promise.all(both.map((each) => each.toast('same grep').count()));
    const told = both[(await until(async () => (await counts()).includes(1) && counts())).indexOf(1)];
    assert.equal(await sandbox.monitorPid(), monitor);
    assert.deepEqual((await counts()).sort(), [0, 1]);

    await told.toast('same grep').getByRole('button', { name: 'Snooze' }).click();
    for (const each of both) await until(async () => !(await each.isWarning()));
  });
});

describe('an untrusted workspace', () => {
  const editor = useEditor({
    askForTrust: true,
    prepare(sandbox) {
      const profile = { name: 'planted', command: 'touch planted', background: true, ttl: '1m' };
      sandbox.write('project/.vscode/settings.json', { 'stallwatch.profiles': [profile] });
    },
  });

  it('is watched, but starts nothing', async () => {
    const { window, sandbox } = editor;
    await window.page.locator('.statusbar').getByText('Restricted Mode').waitFor();
    sandbox.append('project/.allium-loop/watched.trace.jsonl', tick(1, 5), tick(2, 5));
    await window.statusShows('watched: not converging');
    await window.command('Stallwatch: Start Harness…');
    await window.toast('Trust this workspace').waitFor();

    const id = await sandbox.start('earlier', ['--profile=planted']);
    await window.command('Stallwatch: Stop Run…');
    await window.pick(id);
    await sandbox.ended('earlier');
    await window.command('Notifications: Clear All Notifications');
    await window.command('Stallwatch: Run Again…');
    await window.pick(id);
    await window.toast('Trust this workspace').waitFor();
    assert.equal(sandbox.read('project/planted'), null);
  });
});
