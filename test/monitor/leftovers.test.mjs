import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { CLI, isAlive, NODE, signal, useSandbox } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';
import { openWindow } from '../support/window.mjs';

const withTmux = spawnSync('tmux', ['-V']).error ? it.skip : it;
const asRoot = process.env.ISOLATED === '1' ? it : it.skip;

describe('leftovers', () => {
  const box = useSandbox();
  const names = async () => (await box.json('history')).map(({ name }) => name);

  it('are stopped one by one with no run of their own, and their run says so', async () => {
    await box.detach(
      ['--name=x'],
      box.fake(`for (const name of 'ab') mark(name, tool('sleep', '1000').pid); process.exit();`),
    );
    const [a, b] = [await box.marked('a'), await box.marked('b')];
    await box.when('x', (run) => run.leftovers.length === 2);
    await box.ok(['stop', `pid:${a}`]);
    const { notes } = await box.when('x', (run) => run.notes.length > 0);
    assert.deepEqual(
      [isAlive(a), isAlive(b), await names(), notes],
      [false, true, ['x'], [`sleep (pid ${a}) was cleaned up.`]],
    );
    await box.ok(['stop', 'x']);
    assert.match((await box.json('show', 'x')).notes[1], /What it left running was cleaned up/);
  });

  withTmux('that a closed run has spared change the history when they go', async () => {
    const window = await openWindow(box);
    const server = (name) => `tmux -S ${box.home}/${name} new-session -d 'exec sleep 1000'`;
    await box.ok(['run', '--name=x', '--', 'sh', '-c', `${server('one')}; ${server('two')}`]);
    await until(() => box.read('../state/ended.jsonl'), 'its closing');
    const servers = async () =>
      (await window.request('history', { limit: 1, offset: 0, filter: '' })).runs[0].leftovers.filter(({ name }) =>
        /tmux/.test(name),
      );
    const [one, two] = await servers();
    const { historyVersion } = await until(() => window.snapshot);
    signal(one.pid, 'SIGKILL');
    await until(() => window.snapshot.historyVersion !== historyVersion);
    await box.ok(['stop', `pid:${two.pid}`]);
    await box.when('x', (run) => /tmux.* was cleaned up/.test(run.notes[0]));
    assert.deepEqual([await servers(), await names()], [[], ['x']]);
  });

  it("that are only likely to be a run's are listed as such, and stopped only when picked", async () => {
    const start = (name, cwd, more = '') =>
      `spawn('sh', ['-c', 'sleep 1000 & echo $! >${box.path(name)}.mark'], { cwd: '${cwd}', env: { ...process.env, GEMINI_CLI: 1, ${more} }, stdio: 'ignore' });`;
    const harness = box.spawn(
      box.fake(
        `${start('here', '.')} ${start('away', '..')} ${start('marked', '.', `STALLWATCH_RUN: 'other'`)} await cue('exit');`,
        'gemini',
      ),
    );
    const [here, away] = [await box.marked('here'), await box.marked('away')];
    await box.marked('marked');
    const { id } = await box.live((run) => run.pid === harness.pid);
    box.cue('exit');
    const { leftovers } = await box.live((run) => run.end);
    assert.deepEqual(
      leftovers.map(({ pid, likely }) => [pid, likely]),
      [[here, true]],
    );
    assert.match(await box.ok(['stop', id]), /likely this run's, and spared/);
    assert.ok(isAlive(here));
    await box.ok(['stop', `pid:${here}`]);
    assert.deepEqual([isAlive(here), isAlive(away), (await names()).length], [false, true, 1]);
  });

  asRoot("of another container's run are left alone while it lives, and its secrets go when it has gone", async () => {
    const run = [
      NODE,
      CLI,
      'run',
      '--name=x',
      '--finally=touch ran',
      '--',
      'sh',
      '-c',
      `${NODE} ${CLI} status; echo 1 >up.mark; sleep 1000`,
    ];
    const container = box.spawn([
      'unshare',
      '--pid',
      '--fork',
      '--mount-proc',
      '--kill-child',
      'sh',
      '-c',
      '"$@"; :',
      'sh',
      ...run,
    ]);
    await box.marked('up');
    assert.deepEqual(await box.json('status'), []);
    signal(container.pid, 'SIGKILL');
    const { id, end } = await until(async () => (await box.json('history'))[0], 'its closing');
    assert.deepEqual([end.reason, box.read(`../state/runs/${id}/private.json`), box.read('ran')], ['lost', '', '']);
  });
});

describe('a watched run', () => {
  const box = useSandbox();

  withTmux('ends as a hangup when its terminal is closed, and not when that closes with it', async () => {
    await openWindow(box);
    const tmux = (...args) => box.spawn(['tmux', '-S', `${box.home}/tmux`, ...args]).exited;
    const harness = (name) => box.fake(`mark('${name}'); await cue('${name}');`, `${name}/claude`).join(' ');
    await tmux('new-session', '-d', '-s', 'closed', 'bash', '--norc', '-i');
    await tmux('send-keys', '-t', 'closed:', harness('closed'), 'Enter');
    await tmux('new-session', '-d', '-s', 'done', `${harness('done')}; :`);
    const pids = [await box.marked('closed'), await box.marked('done')];
    const runs = await Promise.all(pids.map((pid) => box.live((run) => run.pid === pid)));
    await tmux('kill-session', '-t', 'closed');
    box.cue('done');
    assert.deepEqual(await Promise.all(runs.map(async ({ id }) => (await box.ended(id)).end.reason)), [
      'hangup',
      'exited',
    ]);
  });
});
