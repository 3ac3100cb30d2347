import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { isAlive, standing, useSandbox } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';
import { openWindow } from '../support/window.mjs';
import { HARNESSES, note, startMock } from './real.mjs';

/** An answer that takes as long as a real one. A harness's records are found only while it lives. */
const A_SECOND = 'ping:1';

const RESUMES = {
  claude: 'exec "$@" --resume "$SESSION"',
  codex: 'exec "${@:1:$#-1}" resume "$SESSION" again',
  copilot: 'exec "$@" "$SESSION"',
  gemini: 'exec "$@" --resume "$SESSION"',
  opencode: 'exec "$@" -s "$SESSION"',
  pi: 'exec "$@" --session "$SESSION"',
};

describe('a command that outlives its call in the real codex', () => {
  const box = useSandbox();

  it('is stopped at --tool-timeout, and the run goes on', async () => {
    const call = { cmd: 'echo $$ > tool.mark; exec sleep 300', yield_time_ms: 500 };
    const mock = await startMock(box, [`call:exec_command:${JSON.stringify(call)}`, 'ping:60']);
    mock.start('codex', ['--tool-timeout', '3s']);
    const tool = await box.marked('tool');
    await box.when('x', (run) => run.state === 'model' && run.report.tools.length > 0);
    await until(() => !isAlive(tool), 'the command to be stopped');
    assert.equal((await box.json('show', 'x')).state, 'model');
  });
});

for (const harness of HARNESSES) {
  describe(`the real ${harness}`, () => {
    const box = useSandbox();

    it('is discovered with its tool, takes a TTL, and enters the history', async () => {
      const window = await openWindow(box);
      const mock = await startMock(box, ['tool:echo $$ > tool.mark; exec sleep 300', 'text']);
      const began = Date.now();
      mock.start(harness);
      await window.sees((run) => run.harness === harness);
      note(`appeared after ${Date.now() - began} ms`);
      const tool = await box.marked('tool');
      const { id } = await window.sees((run) => run.state === 'tool' && run.processes.some(({ pid }) => pid === tool));
      await box.ok(['ttl', id, '500ms']);
      const run = await box.ended(id);
      assert.deepEqual([run.end.reason, run.end.forced, run.end.turnOpen, isAlive(tool)], ['ttl', false, true, false]);
      assert.equal((await box.json('history')).length, 1);
    });

    it('leaves nothing when stopped in a tool that has daemonised a child, and resumes', async () => {
      const daemon = `(env -i setsid sh -c 'echo $$ > daemon.mark; exec sleep 1000' >/dev/null 2>&1 &)`;
      const mock = await startMock(box, [`tool:${daemon}; echo $$ > tool.mark; exec sleep 300`, A_SECOND]);
      const running = mock.start(harness, []);
      const pids = [await box.marked('daemon'), await box.marked('tool')];
      const { resume, processes } = await box.when('x', (run) => run.state === 'tool' && run.resume);
      await box.ok(['stop', 'x']);
      assert.deepEqual(
        [await running.exited, [...pids, ...processes.map(({ pid }) => pid)].filter(isAlive)],
        [143, []],
      );

      const command = [...mock.command(harness, []), 'bash', '-c', RESUMES[harness], 'bash'];
      const again = box.spawn(command, { stdio: ['ignore', 'pipe', 'pipe'], env: { SESSION: resume.at(-1) } });
      assert.equal(await again.exited, 0, again.err);
      const run = await box.json('show', 'x');
      assert.deepEqual([run.resume, run.tokens.output, run.end.turnOpen], [resume, 50, false]);
    });

    it('is one run, with all its tokens, in a shell loop', async () => {
      const mock = await startMock(box, [A_SECOND]);
      await box.spawn([...mock.command(harness, []), 'sh', '-c', 'for round in 1 2 3; do "$@"; done', 'sh'], {
        stdio: 'ignore',
      }).exited;
      assert.deepEqual(
        (await box.json('history')).map((run) => [run.harness, run.tokens.output]),
        [[harness, 150]],
      );
    });

    it('raises nothing, and is never reset, through 30 s of keepalives and a 30 s tool', async function () {
      this.timeout(150_000);
      box.configure({ warnSilence: '5s' });
      const mock = await startMock(box, ['tool:sleep 30', 'ping:30'], { tls: true });
      assert.equal(await mock.start(harness, ['--first-byte-timeout', '3s', '--chunk-timeout', '3s']).exited, 0);
      const { alerts, notes } = await box.json('show', 'x');
      assert.deepEqual([alerts, notes, mock.abandoned(), mock.requests().length], [[], [], [], 2]);
    });

    for (const wedge of ['silent', 'nobyte']) {
      it(`raises silent-stream for "${wedge}" and not for keepalives, with no relay`, async () => {
        box.configure({ warnSilence: '5s' });
        const window = await openWindow(box);
        const healthy = await startMock(box, ['ping:9'], { tls: true });
        assert.equal(await healthy.start(harness).exited, 0);
        const mock = await startMock(box, [wedge]);
        mock.start(harness);
        await window.sees((run) => standing(run).includes('silent-stream'));
        note(`raised ${Date.now() - mock.requests()[0].at - 5000} ms past the threshold`);
        assert.deepEqual(
          (await box.json('history')).flatMap(({ alerts }) => alerts),
          [],
        );
      });

      it(`finishes a task whose first request is "${wedge}", under a 3 s limit`, async () => {
        const mock = await startMock(box, [wedge, 'text'], { tls: true });
        const running = mock.start(harness, ['--first-byte-timeout', '3s', '--chunk-timeout', '3s']);
        assert.equal(await running.exited, 0, running.err);
        note(`finished ${Date.now() - mock.requests()[0].at} ms after its first request`);
        const resets = (await box.json('show', 'x')).report.timeline.filter(({ kind }) => kind === 'reset');
        assert.deepEqual(
          resets.map(({ name }) => name),
          [wedge === 'silent' ? '--chunk-timeout 3s' : '--first-byte-timeout 3s'],
        );
      });
    }

    it('is left to a quiet provider after two resets', async () => {
      const mock = await startMock(box, ['silent'], { tls: true });
      mock.start(harness, ['--first-byte-timeout', '1s', '--chunk-timeout', '1s']);
      const run = await box.when('x', (each) => standing(each).includes('silent-stream'));
      assert.deepEqual([run.end, mock.abandoned().length], [null, 2]);
    });
  });
}

describe("the real Claude Code's TUI", () => {
  const box = useSandbox();

  it('needs you at a permission prompt, and is idle with no alert at its prompt, after Esc and after /clear', async () => {
    box.configure({ warnSilence: '5s', warnNoProgress: '15s' });
    const window = await openWindow(box);
    const mock = await startMock(box, ['tool:touch a', 'text', 'ping:60']);
    const tmux = (...args) =>
      spawnSync('tmux', ['-S', box.path('tmux'), ...args], { env: box.env, cwd: box.project, encoding: 'utf8' }).stdout;
    const shows = (text) => until(() => tmux('capture-pane', '-p').includes(text), text);
    const enter = async (text) => (tmux('send-keys', 'C-u', text), await shows(text), tmux('send-keys', 'Enter'));
    const is = (state, more = () => true) => window.sees((run) => run.state === state && more(run));
    tmux('new', '-d', '-x', '120', '-y', '40', ...mock.command('claude-tui'));
    await is('needs-you');
    await until(() => (tmux('send-keys', 'Enter'), mock.requests().length > 1));
    const { transcript } = await is('idle', (run) => run.tokens.output === 100);
    await enter('once more');
    await is('model');
    tmux('send-keys', 'Escape');
    await is('idle');
    await enter('/clear');
    const { waitingOn } = await is('idle', (run) => run.transcript !== transcript);
    await until(() => Date.now() - Date.parse(waitingOn.since) > 17_000);
    assert.deepEqual(
      (await box.json('status')).map(({ state, alerts }) => [state, alerts]),
      [['idle', []]],
    );
  });
});
