// What holds for a real harness, headless and in its TUI under tmux.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { CLI, isAlive, NODE, signal } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';
import { openWindow } from '../support/window.mjs';
import { startMock } from './real.mjs';

let terminals = 0;

/** Runs `command` as it is, with only the variables and settings that point `harness` at the mock. */
export function openTerminal(box, mock, harness, command) {
  const name = `t${++terminals}`;
  const options = { env: box.env, cwd: box.project, encoding: 'utf8' };
  const tmux = (...args) => spawnSync('tmux', ['-S', `${box.home}/tmux`, ...args], options).stdout;
  const screen = () => tmux('capture-pane', '-p', '-t', name);
  const press = (...keys) => tmux('send-keys', '-t', name, ...keys);
  const shows = (text) =>
    until(
      () => screen().includes(text),
      () => `"${text}" in\n${screen()}`,
    );
  const bare = ['sh', '-c', `exec ${command.join(' ')}`];
  tmux('new', '-d', '-s', name, '-x', '200', '-y', '50', ...mock.command(harness), ...bare);
  return {
    screen,
    press,
    shows,
    async enter(text) {
      press('-l', text);
      await shows(text);
      press('Enter');
    },
  };
}

/** Waits for the one live run to be in a state, with so many output tokens. */
export const settles = (window, state, output) =>
  window.sees((run) => !run.end && run.state === state && run.tokens.output === output);

/** `open(mock, command)` gives a terminal that is ready for a prompt, and `interrupt` is the keys that end a turn. */
export function itWorksInATerminal(box, { command, open, interrupt }) {
  it('is idle after an answer and after Esc, and follows a new session through a restart of the monitor', async () => {
    let window = await openWindow(box);
    const tui = await open(await startMock(box, ['text', 'nobyte', 'text']), command);
    await tui.enter('one');
    const first = await settles(window, 'idle', 50);
    await tui.enter('two');
    await settles(window, 'model', 50);
    await interrupt(tui);
    await settles(window, 'idle', 50);
    tui.press('C-u');
    await tui.enter('/new');
    await until(() => !tui.screen().includes('Done.'));
    await tui.enter('three');
    const second = await settles(window, 'idle', 100);
    assert.notDeepEqual(second.resume, first.resume);

    const monitor = await box.monitor();
    signal(monitor, 'SIGKILL');
    await until(() => !isAlive(monitor));
    window = await openWindow(box);
    await tui.enter('four');
    const { id, tokens, alerts, notes, resume } = await settles(window, 'idle', 150);
    assert.deepEqual(
      { id, tokens, alerts, notes, resume },
      {
        id: first.id,
        tokens: { input: 300, output: 150, cacheRead: 900, cacheWrite: 60 },
        alerts: [],
        notes: [],
        resume: second.resume,
      },
    );
  });

  it('is launched, stopped, and resumed by hand with the command that show gives, counting nothing twice', async () => {
    const window = await openWindow(box);
    const mock = await startMock(box, ['say:The first answer.', 'text']);
    const tui = await open(mock, [NODE, CLI, 'run', '--name', 'x', '--', ...command]);
    await tui.enter('one');
    const { processes } = await settles(window, 'idle', 50);
    await box.ok(['stop', 'x']);
    const { resume, end } = await box.json('show', 'x');
    assert.deepEqual([end.forced, processes.filter(({ pid }) => isAlive(pid))], [false, []]);

    const again = await open(mock, resume);
    await again.shows('The first answer.');
    await again.enter('two');
    await again.shows('Done.');
    const run = await settles(window, 'idle', 50);
    assert.deepEqual([run.origin, run.resume, (await box.json('show', 'x')).tokens.output], ['discovered', resume, 50]);
  });
}

export function itWorksHeadless(box, harness) {
  it('raises nothing while it backs off', async () => {
    box.configure({ warnSilence: '10s', warnNoProgress: '15s' });
    const mock = await startMock(box, ['error:500', 'error:500', 'text']);
    assert.equal(await mock.start(harness, ['--exit-after-inactivity', '1s']).exited, 0);
    const { alerts, tokens } = await box.json('show', 'x');
    assert.deepEqual([alerts, tokens.output], [[], 50]);
  });

  it('is seen to loop, and is stopped at its token limit', async () => {
    const mock = await startMock(box, ['tool:sleep 0.2; make']);
    assert.equal(await mock.start(harness, ['--max-tokens', '2000']).exited, 124);
    const { alerts, end } = await box.json('show', 'x');
    assert.deepEqual([alerts.map(({ kind }) => kind), end.reason], [['looping'], 'tokens']);
  });

  it('has a session of its own the second time in a folder', async () => {
    const window = await openWindow(box);
    const mock = await startMock(box, ['ping:2']);
    for (let round = 0; round < 2; round++) assert.equal(await mock.start(harness).exited, 0);
    const ended = await until(async () => (await box.json('history')).length === 2 && box.json('history'));
    assert.deepEqual(
      [ended.map(({ tokens }) => tokens.output), new Set(ended.map(({ resume }) => resume.join())).size],
      [[50, 50], 2],
    );
    window.close();
  });

  it('leaves nothing when found by hand, after it has daemonised a child', async () => {
    const daemon = `(setsid sh -c 'echo $$ > daemon.mark; exec sleep 1000' >/dev/null 2>&1 &)`;
    (await startMock(box, [`tool:${daemon}; exec sleep 300`])).start(harness);
    const pid = await box.marked('daemon');
    const { id, processes } = await box.live(({ state }) => state === 'tool');
    await box.ok(['stop', id]);
    assert.deepEqual([pid, ...processes.map((each) => each.pid)].filter(isAlive), []);
  });
}
