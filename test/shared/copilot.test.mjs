import assert from 'node:assert/strict';
import { useSandbox } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';
import { openWindow } from '../support/window.mjs';
import { startMock } from './real.mjs';
import { itWorksHeadless, itWorksInATerminal, openTerminal, settles } from './scenarios.mjs';

const TASK = `call:task:${JSON.stringify({ description: 'd', prompt: 'p', agent_type: 'general-purpose', name: 'n' })}`;

describe('the real copilot, in use', () => {
  const box = useSandbox();

  async function open(mock, command = ['copilot']) {
    const tui = openTerminal(box, mock, 'copilot', command);
    await tui.shows('Do you trust');
    await until(() => (tui.press('Enter'), !tui.screen().includes('Do you trust')));
    await tui.shows('? help');
    return tui;
  }
  const interrupt = (tui) => until(() => (tui.press('Escape'), !tui.screen().includes('Working')));

  itWorksHeadless(box, 'copilot');
  itWorksInATerminal(box, { command: ['copilot'], open, interrupt });

  it("needs you for an approval, its own or a subagent's, until that is given or refused", async () => {
    const window = await openWindow(box);
    const tui = await open(await startMock(box, ['tool:touch a; sleep 2', 'text', TASK, 'tool:touch b']));
    await tui.enter('one');
    await settles(window, 'needs-you', 50);
    await tui.shows('Do you want');
    tui.press('Enter');
    await settles(window, 'tool', 50);
    await settles(window, 'idle', 100);
    await tui.enter('two');
    await settles(window, 'needs-you', 200);
    await until(() => (tui.press('Escape'), !/Do you want|Working/.test(tui.screen())));
    await window.sees(({ state }) => state === 'idle');
  });

  it('counts a compaction, and nothing twice in a fork', async () => {
    const window = await openWindow(box);
    const tui = await open(await startMock(box, ['text']));
    await tui.enter('one');
    await settles(window, 'idle', 50);
    await tui.enter('/compact');
    const { resume } = await settles(window, 'idle', 100);
    await tui.enter('/fork');
    await tui.shows('Forked from');
    await tui.enter('two');
    assert.notDeepEqual((await settles(window, 'idle', 150)).resume, resume);
  });

  it('waits on a subagent, whose tokens count', async () => {
    const running = (await startMock(box, [TASK, 'ping:3', 'text'])).start('copilot', []);
    await box.when('x', ({ waitingOn }) => waitingOn?.what.includes('general-purpose'));
    assert.equal(await running.exited, 0);
    assert.equal((await box.json('show', 'x')).tokens.output, 150);
  });

  it('is told apart from another in its folder, and followed back to an earlier session', async () => {
    const window = await openWindow(box);
    const mock = await startMock(box, ['say:The first answer.', 'nobyte', 'text']);
    const tui = await open(mock);
    await tui.enter('one');
    const { resume } = await settles(window, 'idle', 50);
    mock.start('copilot');
    const other = await settles(window, 'model', 0);
    await tui.enter('/clear');
    await until(() => !tui.screen().includes('The first answer.'));
    await tui.enter('two');
    await settles(window, 'idle', 100);
    await tui.enter(`/resume ${resume[1].split('=')[1]}`);
    await tui.shows('The first answer.');
    await tui.enter('three');
    const run = await settles(window, 'idle', 150);
    assert.deepEqual([run.resume, run.unreadable, other.unreadable], [resume, false, false]);
  });
});
