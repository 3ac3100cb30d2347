import assert from 'node:assert/strict';
import { standing, useSandbox } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';
import { openWindow } from '../support/window.mjs';
import { startMock } from './real.mjs';
import { itWorksHeadless, itWorksInATerminal, openTerminal, settles } from './scenarios.mjs';

const COMMAND = ['pi', '--provider', 'mock', '--model', 'claude-sonnet-4-5'];

describe('the real pi, in use', () => {
  const box = useSandbox();

  async function open(mock, command = COMMAND) {
    const tui = openTerminal(box, mock, 'pi', command);
    await tui.shows('extended-keys');
    return tui;
  }

  itWorksHeadless(box, 'pi');
  itWorksInATerminal(box, { command: COMMAND, open, interrupt: (tui) => tui.press('Escape') });

  it("may need you at an extension's prompt, and counts nothing twice in a clone", async () => {
    const ask = `export default (pi) => pi.on('tool_call', async (_, { ui }) => void (await ui.confirm('Allow?', '')));`;
    const window = await openWindow(box);
    const tui = await open(await startMock(box, ['tool:true', 'text']), [...COMMAND, '-e', box.write('ask.js', ask)]);
    await tui.enter('one');
    await settles(window, 'needs-you', 50);
    tui.press('Enter');
    const { resume } = await settles(window, 'idle', 100);
    await tui.enter('/clone');
    await window.sees((run) => run.resume.join() !== resume.join());
    await tui.enter('two');
    await settles(window, 'idle', 150);
  });

  it('is ambiguous beside another in its folder, so that no limit acts', async () => {
    const mock = await startMock(box, ['nobyte']);
    const other = mock.start('pi');
    await until(() => mock.requests().length === 1);
    const running = mock.start('pi', ['--idle-timeout', '2s']);
    const { notes } = await box.when('x', (run) => run.unreadable && Date.now() - Date.parse(run.startedAt) > 6000);
    assert.match(notes.join(), /same folder/);
    assert.equal(running.exitCode, null);
    other.kill();
  });

  it('is known to be headless although it hides its arguments, and is found in a folder of your choice', async () => {
    box.configure({ warnNotExiting: '1s' });
    box.env.PI_CODING_AGENT_SESSION_DIR = 'sessions';
    const hang = `export default (pi) => pi.on('session_shutdown', () => new Promise((end) => setTimeout(end, 60_000)));`;
    box.write('../home/.pi/agent/extensions/hang.js', hang);
    (await startMock(box, ['text'])).start('pi');
    await until(() => box.processes().some(({ name }) => name === 'pi'));
    await (await openWindow(box)).sees((run) => standing(run).includes('not-exiting'));
  });
});
