import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { once } from 'node:events';
import { before, describe, it } from 'mocha';
import { NEWEST } from '../../../scripts/editor/editors.mjs';
import { allowRealHarnesses, HAS_REAL_HARNESSES, PROVIDER } from '../fixtures/real-harness.mjs';
import { REAL_HARNESS, withProvider } from '../fixtures/real-harness.mjs';
import { until } from '../../support/until.mjs';
import { measured, useEditor, VERSION } from './hooks.mjs';

(HAS_REAL_HARNESSES && VERSION === NEWEST ? describe : describe.skip)('real harnesses', () => {
  const editor = useEditor({
    prepare(sandbox) {
      allowRealHarnesses(sandbox);
      const env = {
        ANTHROPIC_BASE_URL: PROVIDER,
        ANTHROPIC_API_KEY: 'dummy',
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      };
      const profile = (name, harness) => ({ name, command: REAL_HARNESS, args: [harness, PROVIDER], env });
      sandbox.configure({
        'stallwatch.warnSilence': '3s',
        'stallwatch.profiles': [
          { ...profile('timed', 'claude'), background: false, ttl: '10s' },
          { ...profile('chat', 'claude-tui'), background: false, ttl: '1h' },
        ],
      });
    },
  });

  before(() => editor.window.showRuns());

  async function startProfile(name) {
    await editor.window.command('Stallwatch: Start Harness…');
    await editor.window.pick(name);
  }

  it('stops Claude Code at its TTL, in the middle of a tool', () =>
    withProvider(['tool:sleep 300', 'text'], async () => {
      const { window, sandbox } = editor;
      await startProfile('timed');
      await window.statusShows(/timed 0:0\d/);
      await window.row(/timed.*Bash/).waitFor();
      await editor.shoot('claude counting down');
      await window.row(/timed.*stopped at its TTL of 10s/).waitFor();
      const { end, leftovers } = await sandbox.ended('timed');
      assert.deepEqual([end.reason, end.forced, leftovers], ['ttl', false, []]);
      await window.clickInMenu('timed', 'Open Transcript');
      await window.page.getByRole('tab', { name: '.jsonl' }).waitFor();
    }));

  it("leaves Claude Code's TUI usable, tells of its permission prompt, and resumes its session", () =>
    withProvider(['tool:touch allowed', 'text'], async () => {
      const { window, sandbox } = editor;
      await startProfile('chat');
      await window.statusShows('chat: needs you');
      await editor.shoot('claude needs you');
      await window.toast('chat').getByRole('button', { name: 'Go to Terminal' }).click();
      await window.page.locator('.terminal.xterm.focus').waitFor();
      await window.row(/chat.*needs you/).waitFor();
      // It ignores a key that comes as soon as the question does.
      await until(async () => (await window.page.keyboard.press('Enter'), sandbox.read('project/allowed') === ''));
      await window.row(/chat.*idle/).waitFor();

      await window.clickInline('chat', 'Stop Run');
      await window.terminalShows('Ended with code 143');
      await window.command('Terminal: Kill All Terminals');
      await window.clickInline(/chat.*stopped/, 'Resume Session');
      await window.answer('Pick a TTL', '5m');
      await window.terminalShows('do the task');
    }));

  it('stops one of two Codex terminals that share a daemon, and resumes it', () =>
    withProvider(['text'], async () => {
      const { window, sandbox } = editor;
      const isAlive = (name) => existsSync(`/proc/${sandbox.read(`project/${name}/pid`).trim()}`);
      await window.command('Terminal: Kill All Terminals');
      for (const name of ['one', 'two']) {
        const task = `go <<tool:echo $$ >pid; exec sleep 300|say:${name}>>`;
        sandbox.write(`project/${name}/start`, `cd ${name}; TASK='${task}' exec ${REAL_HARNESS} codex-tui ${PROVIDER}`);
        await window.command('Terminal: Create New Terminal');
        await window.page.locator('.terminal.xterm.focus').waitFor();
        await window.page.keyboard.type(`sh ${name}/start\n`);
        await window.row(new RegExp(`codex-${name}.*tool exec_command`)).waitFor();
        await until(() => existsSync(`${sandbox.folder(`project/${name}`)}/pid`));
      }
      await window.clickInMenu('codex-one', 'Go to Terminal');
      await window.terminalShows('say:one');
      await editor.shoot('two codex terminals');
      await window.clickInline('codex-one', 'Stop Run');
      await window.row(/codex-one.*stopped on request/).waitFor();
      assert.deepEqual([isAlive('one'), isAlive('two')], [false, true]);

      await window.clickInline(/codex-one.*stopped/, 'Resume Session');
      await window.answer('Pick a TTL', '5m');
      const resumed = await until(async () =>
        (await sandbox.json('status')).find((run) => run.name === 'codex-one' && run.resume),
      );
      assert.deepEqual(resumed.resume, (await sandbox.json('history')).find((run) => run.name === 'codex-one').resume);
      await window.clickInline(/codex-one.*left/, 'Stop Run');
      await window.clickInline('codex-two', 'Stop Run');
      await until(() => !isAlive('two'));
      await window.command('Terminal: Kill All Terminals');
    }));

  for (const [harness, title] of [
    ['copilot', 'GitHub Copilot CLI'],
    ['pi', 'pi'],
  ]) {
    it(`offers ${title} in Start Harness, and starts it in a terminal`, async () => {
      const { window, sandbox } = editor;
      await window.command('Stallwatch: Start Harness…');
      await window.page.locator('.quick-input-list .label-name', { hasText: new RegExp(`^\\s*${title}$`) }).click();
      await window.pick('In a terminal');
      await window.answer('Pick a TTL', '4s');
      const run = await sandbox.ended(harness);
      assert.deepEqual([run.harness, run.origin, run.end.reason, run.leftovers], [harness, 'launched', 'ttl', []]);
      await window.command('Terminal: Kill All Terminals');
    });
  }

  it("shows Claude Code's subagent under its run", () =>
    withProvider(['agent', 'tool:sleep 300'], async () => {
      const { window, sandbox } = editor;
      await sandbox.start('delegating', [], [REAL_HARNESS, 'claude', PROVIDER]);
      await window.expand('delegating');
      await window.row('subagent, working').waitFor();
    }));

  it('retries a silent request from its notification', () => {
    const tls = editor.sandbox.folder('tls');
    return withProvider(['--tls', tls, 'silent', 'text'], async () => {
      const { window, sandbox } = editor;
      const command = [
        'env',
        `NODE_EXTRA_CA_CERTS=${tls}/ca.pem`,
        REAL_HARNESS,
        'claude',
        'https://provider.test:8700',
      ];
      await sandbox.start('wedged', ['--relay'], command);
      await window.toast('wedged').getByRole('button', { name: 'Retry Request' }).click();
      assert.equal((await sandbox.ended('wedged')).end.exitCode, 0);
    });
  });

  for (const harness of ['claude', 'codex', 'gemini', 'opencode']) {
    it(`discovers ${harness}, shows its tool, and gives it a TTL`, () =>
      withProvider(['tool:sleep 300', 'text'], async () => {
        const { window, sandbox } = editor;
        const cwd = sandbox.folder(`project/${harness}-work`);
        const began = Date.now();
        const child = spawn(REAL_HARNESS, [harness, PROVIDER], {
          cwd,
          env: sandbox.env,
          stdio: 'ignore',
          detached: true,
        });
        const exited = once(child, 'exit');
        await window.statusShows(harness);
        measured(`${harness} appeared after`, `${Date.now() - began} ms`);
        await window.status.filter({ hasText: ': tool' }).waitFor({ timeout: 90_000 });
        await window.status.click();
        await window.pick('Change Deadline');
        await window.answer('Pick a TTL', '3s');
        await exited;
        const run = await until(async () => (await sandbox.json('history')).find((run) => run.cwd === cwd));
        assert.deepEqual([run.harness, run.origin, run.end.reason], [harness, 'adopted', 'ttl']);
      }));
  }
});
