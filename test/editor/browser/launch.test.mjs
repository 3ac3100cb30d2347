import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { delimiter } from 'node:path';
import { describe, it } from 'mocha';
import { until } from '../../support/until.mjs';
import { measured, useEditor } from './hooks.mjs';

describe('starting and stopping', () => {
  const editor = useEditor({
    prepare(sandbox) {
      sandbox.write('bin/codex', '#!/bin/sh\nprintf "%s|" "$@" > asked\nexec sleep 600\n', { mode: 0o755 });
      sandbox.env.PATH = sandbox.folder('bin') + delimiter + sandbox.env.PATH;
      sandbox.write('project/.vscode/settings.json', {
        'stallwatch.profiles': [
          { name: 'crossed', command: 'sleep 600', ttl: '1m', idleTimeout: '5m' },
          { name: 'missing', command: 'no-such-program', background: true, ttl: '1m' },
          { name: 'shouter', command: 'tr a-z A-Z', background: false, ttl: '1h' },
          { name: 'nightly', command: 'sleep 600', background: true },
        ],
      });
    },
  });
  const preselected = () => editor.window.choices.and(editor.window.page.locator('.focused'));

  it('starts a typed command in a terminal, counts down, survives a reload and stops from the palette', async () => {
    const { window, sandbox } = editor;
    await window.command('Stallwatch: Start Harness…');
    await window.pick('Type a command…');
    await window.answer('as you would type it', 'API_KEY=hunter2 cat');
    await window.pick('In a terminal');
    await preselected().filter({ hasText: 'No deadline' }).waitFor();
    await window.answer('Pick a TTL', 'soon');
    await window.choice('"soon" is not a duration').waitFor();
    await window.answer('Pick a TTL', '20m');
    await window.statusShows(/cat 19:5\d/);
    const shown = await window.status.innerText();
    await until(async () => (await window.status.innerText()) !== shown);
    await editor.shoot('countdown');
    const { id } = await sandbox.live('cat');

    await window.reload();
    await window.command('Stallwatch: Change Deadline…');
    await window.pick(id);
    await window.answer('Pick a TTL', '+1h');
    await window.statusShows(/cat 1:19:\d\d/);
    await window.command('Stallwatch: Stop Run…');
    await window.pick(id);
    await window.terminalShows('Ended with code 143');
    const run = await sandbox.ended('cat');
    assert.equal(run.end.reason, 'stopped');
    assert.doesNotMatch(JSON.stringify(run) + sandbox.read(`state/runs/${id}/run.json`), /hunter2/);

    await window.command('Stallwatch: Run Again…');
    await window.pick(id);
    await window.statusShows(/cat 19:5\d/);
  });

  it('leaves Ctrl+Z and Ctrl+C to the harness, and ends the run with its terminal', async () => {
    const { window, sandbox } = editor;
    const { keyboard } = window.page;
    const start = async () => {
      await window.command('Stallwatch: Start Harness…');
      await window.pick('shouter');
      await window.statusShows('shouter');
      await window.page.locator('.terminal.xterm.focus').waitFor();
    };
    await start();
    await keyboard.press('Control+Z');
    await window.terminalShows('Suspended. Enter resumes it.');
    await keyboard.type('\nawake\n');
    await window.terminalShows('AWAKE');
    await keyboard.press('Control+C');
    await window.terminalShows('Ended with code 130');
    await window.status.filter({ hasNotText: 'shouter' }).waitFor();

    await start();
    const { id } = await sandbox.live('shouter');
    await window.command('Terminal: Kill All Terminals');
    assert.equal((await until(async () => (await sandbox.json('show', id)).end)).survivors, 0);
  });

  it('asks a harness on the PATH for a task, with an hour preselected in the background', async () => {
    const { window, sandbox } = editor;
    await window.command('Stallwatch: Start Harness…');
    await window.pick('Codex');
    await window.pick('In the background');
    await window.answer('The task for Codex', 'fix $(it) "now"');
    await preselected().filter({ hasText: '1h' }).waitFor();
    await window.input.press('Enter');
    await window.statusShows(/codex 59:5\d/);
    assert.equal(await until(() => sandbox.read('project/asked')), 'exec|fix $(it) "now"|');
  });

  it('says why a profile cannot start', async () => {
    const { window } = editor;
    for (const [name, reason] of [
      ['crossed', '--idle-timeout 5m could never fire'],
      ['missing', 'no-such-program'],
    ]) {
      await window.command('Stallwatch: Start Harness…');
      await window.pick(name);
      await window.toast(reason).waitFor();
    }
  });

  it('gives a deadline to any process', async () => {
    const { window, sandbox } = editor;
    const stray = spawn('sleep', ['600'], {
      cwd: sandbox.workspace,
      env: sandbox.env,
      detached: true,
      stdio: 'ignore',
    });
    const exited = once(stray, 'exit');
    try {
      await window.command('Stallwatch: Change Deadline…');
      await window.pick('Another process…');
      await window.asked('Which process?');
      await window.input.fill(`(pid ${stray.pid})`);
      await window.pick(`sleep (pid ${stray.pid})`);
      await window.answer('Pick a TTL', '2s');
      assert.deepEqual(await exited, [null, 'SIGTERM']);
    } finally {
      stray.kill();
    }
  });

  it('puts stallwatch on the PATH, and finds the terminal of a run started there', async () => {
    const { window } = editor;
    await window.command("Stallwatch: Add 'stallwatch' to the Terminal's PATH");
    await window.toast('New terminals have').waitFor();
    await window.shell('stallwatch run --name by-hand --ttl 1h -- sh -c \'echo "marker $((6 * 7))"; sleep 600\'');
    await window.statusShows('by-hand');
    await window.shell('clear');
    await window.command('Stallwatch: Go to Terminal…');
    await window.pick('by-hand');
    await window.terminalShows('marker 42');
  });

  it('ends a background run on time after the editor has quit and the extension is gone', async () => {
    const { window, sandbox } = editor;
    await window.command('Stallwatch: Start Harness…');
    await window.pick('nightly');
    await window.answer('Pick a TTL', '8s');
    await window.statusShows(/nightly 0:0\d/);
    await editor.quitEditor();
    rmSync(sandbox.extensions, { recursive: true });
    const { end, deadline } = await sandbox.ended('nightly');
    assert.equal(end.reason, 'ttl');
    measured('deadline to ended', `${Date.parse(end.at) - Date.parse(deadline)} ms`);
  });
});
