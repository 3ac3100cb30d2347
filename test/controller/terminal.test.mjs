import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { CLI, NODE, standing, useSandbox } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';

const HAS_TMUX = spawnSync('tmux', ['-V']).status === 0;

(HAS_TMUX ? describe : describe.skip)('in a terminal', () => {
  const box = useSandbox();
  const tmux = (...args) =>
    spawnSync('tmux', ['-S', box.path('tmux'), ...args], { env: box.env, cwd: box.project, encoding: 'utf8' }).stdout;
  const shows = (pattern) =>
    until(
      () => pattern.test(tmux('capture-pane', '-p')),
      () => `${pattern} in ${tmux('capture-pane', '-p')}`,
    );
  const type = (...keys) => tmux('send-keys', ...keys);
  const run = (options, script) => `'${NODE}' '${CLI}' run --name x ${options} -- ${box.fake(script).join(' ')}`;
  beforeEach(() => tmux('new', '-d', '-x', '250', 'bash --norc'));

  it('leaves the keyboard, Ctrl+C included, to the harness', async () => {
    type(
      run(
        '',
        `process.on('SIGINT', () => console.log('interrupted')); process.stdin.on('data', (data) => console.log('read ' + data)); mark('up');`,
      ),
      'Enter',
    );
    await box.marked('up');
    type('C-c');
    await shows(/interrupted/);
    type('hello', 'Enter');
    await shows(/read hello/);
  });

  it('lets Ctrl+C end a shell loop around it', async () => {
    type(`bash -c "while :; do ${run('', `mark('up'); stay();`)}; echo again''; done"`, 'Enter');
    await box.marked('up');
    type('C-c');
    await box.ended('x');
    type('echo free $?', 'Enter');
    await shows(/free 130/);
  });

  it('raises no alert for Ctrl+Z, and still meets the deadline', async () => {
    type(run('--ttl 1h', `mark('up'); stay();`), 'Enter');
    await box.marked('up');
    await box.live(({ pid }) => pid);
    type('C-z');
    assert.deepEqual(standing(await box.when('x', ({ state }) => state === 'needs-you')), []);
    await box.ok(['ttl', 'x', '500ms']);
    assert.equal((await box.ended('x')).end.reason, 'ttl');
  });

  it('alerts on a background job that is stopped for reading the terminal', async () => {
    type(`${run('', 'fs.readSync(0, Buffer.alloc(1));')} &`, 'Enter');
    await box.when('x', (each) => standing(each).includes('suspended'));
  });

  it('resets the terminal after killing a TUI', async () => {
    const tui = `process.stdin.setRawMode(true); process.stdout.write('\\x1b[?1049h\\x1b[?1000h'); process.on('SIGTERM', () => {}); mark('up'); stay();`;
    const modes = () => tmux('display', '-p', '#{alternate_on}#{mouse_any_flag}').trim();
    type(`${run('', tui)}; stty -a | grep -o '.icanon'`, 'Enter');
    await until(() => modes() === '11');
    await box.marked('up');
    await box.ok(['stop', '--now', 'x']);
    await shows(/^ icanon/m);
    assert.equal(modes(), '00');
  });
});
