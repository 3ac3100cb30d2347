// What the status bar says of each real TUI, started by hand, from its empty prompt to a failed key.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { statusOf } from '../../src/editor/views/status.ts';
import { useSandbox } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';
import { openWindow } from '../support/window.mjs';
import { startMock } from './real.mjs';
import { openTerminal } from './scenarios.mjs';
import { keepSocketsIn } from './servers.mjs';

const SERVER = 'sleep 1000';
const call = (name, input) => `call:${name}:${JSON.stringify(input)}`;
const DETACHED = `tool:nohup ${SERVER} >/dev/null 2>&1 &`;
const ASK = `export default (pi) => pi.on('tool_call', async ({ input }, { ui }) => void (/touch/.test(input.command) && (await ui.confirm('Allow?', ''))));`;

/** `serves` starts a dev server unasked, `asks` is a call that needs approval, and `after` is the state that they leave. */
const TUIS = {
  claude: {
    harness: 'claude-tui',
    command: ['claude', '--permission-mode', 'manual', '--allowedTools', "'Bash(sleep:*)'"],
    ready: 'shortcuts',
    serves: call('Bash', { command: SERVER, run_in_background: true }),
    prompt: 'Do you want',
    env: { CLAUDE_CODE_MAX_RETRIES: '0' },
    after: 'background',
  },
  codex: {
    harness: 'codex-tui',
    command: [
      'codex',
      '-a',
      'on-request',
      '-s',
      'read-only',
      ...['request', 'stream'].map((what) => `-c model_providers.mock.${what}_max_retries=0`),
    ],
    ready: 'mock-model',
    serves: call('exec_command', { cmd: SERVER, yield_time_ms: 500 }),
    asks: call('exec_command', { cmd: 'touch a', sandbox_permissions: 'require_escalated', justification: 'why' }),
    prompt: 'Would you like',
    // Its request for a title would take one of the steps.
    filler: '.'.repeat(1000),
    after: 'background',
  },
  copilot: {
    command: ['copilot', '--allow-tool', "'shell(sleep)'"],
    trust: 'Do you trust',
    ready: '? help',
    serves: call('bash', { command: SERVER, description: 'd', mode: 'async' }),
    prompt: 'Do you want',
    after: 'background',
  },
  gemini: {
    command: ['gemini', '-m', 'gemini-2.5-flash'],
    asksToServe: true,
    ready: 'Type your message',
    serves: call('run_shell_command', { command: SERVER, is_background: true }),
    prompt: 'Allow',
    after: 'background',
  },
  opencode: {
    command: ['opencode', '--pure'],
    ready: 'Ask anything',
    env: { OPENCODE_PERMISSION: '{"bash":{"*":"allow","touch *":"ask"}}' },
    prompt: 'Permission required',
  },
  pi: {
    command: ['pi', '--provider', 'mock', '--model', 'claude-sonnet-4-5', '-e', 'ask.js'],
    ready: 'extended-keys',
    prompt: 'Allow?',
  },
};

describe('the status bar beside a real TUI', () => {
  const box = useSandbox();
  keepSocketsIn(box);

  for (const [
    name,
    { harness = name, serves = DETACHED, asks = 'tool:touch a', after = 'idle', ...tui },
  ] of Object.entries(TUIS)) {
    it(`follows ${name}`, async () => {
      Object.assign(box.env, tui.env);
      box.write('ask.js', ASK);
      const window = await openWindow(box);
      const scene = {
        link: { state: 'connected' },
        isHere: () => true,
        hasTerminal: () => false,
        isSnoozed: () => false,
      };
      const bar = () => statusOf({ ...scene, problems: [], runs: [], ...window.snapshot, now: Date.now() }).text;
      const says = (pattern) =>
        until(
          () => pattern.test(bar()),
          () => `${pattern} in "${bar()}", beside\n${terminal.screen()}`,
        );
      const steps = ['ping:4', serves, asks, 'text', 'error:401:authentication_error:invalid x-api-key'];
      const mock = await startMock(box, tui.filler ? ['text'] : steps);
      const terminal = openTerminal(box, mock, harness, tui.command);
      const send = async (text) => {
        terminal.press('-l', text);
        // An Enter that comes too soon is taken for part of a paste.
        const before = mock.requests().length;
        await until(async () => (terminal.press('Enter'), await sleep(1000), mock.requests().length > before));
      };
      if (tui.trust) {
        await terminal.shows(tui.trust);
        await until(() => (terminal.press('Enter'), !terminal.screen().includes(tui.trust)));
      }
      await terminal.shows(tui.ready);
      await says(/idle/);
      await send(tui.filler ? `${tui.filler} <<${steps.join('|')}>>` : 'one');
      await says(/: model/);
      await says(/idle/);
      await send('two');
      if (tui.asksToServe) {
        await terminal.shows(tui.prompt);
        terminal.press('Enter');
        await terminal.shows('touch a');
      }
      await terminal.shows(tui.prompt);
      await says(/: needs you/);
      terminal.press('Enter');
      await says(new RegExp(`: ${after}`));
      await send('three');
      await says(/: failed/);
      assert.equal(window.snapshot.runs[0].failure.kind, 'auth');
    });
  }
});
