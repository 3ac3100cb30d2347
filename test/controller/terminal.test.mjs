import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { CLI, isAlive, NODE, standing, useSandbox } from '../support/sandbox.mjs';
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
  const modes = () => tmux('display', '-p', '#{alternate_on}#{mouse_any_flag}').trim();
  const TUI = `process.stdin.setRawMode(true); process.stdout.write('\\x1b[?1049h\\x1b[?1000h'); mark('up'); stay();`;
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

  it('stops on INT from a script, though it has the keyboard', async () => {
    box.write('script', `${run('', `mark('up'); stay();`)} & echo $! > run.mark; wait`);
    type('bash script', 'Enter');
    await box.marked('up');
    process.kill(await box.marked('run'), 'SIGINT');
    assert.equal((await box.ended('x')).end.reason, 'stopped');
  });

  it('records a closed terminal as a hangup, and outlives it under nohup', async () => {
    type(`nohup '${NODE}' '${CLI}' run --name kept -- sleep 1000 &`, 'Enter');
    const kept = await box.live(({ name, pid }) => name === 'kept' && pid);
    type(`nohup bash -c "cd . && '${NODE}' '${CLI}' run --name too -- sleep 1000" </dev/null >log 2>&1 &`, 'Enter');
    const too = await box.live(({ name, pid }) => name === 'too' && pid);
    type(run('', `mark('up'); stay();`), 'Enter');
    await box.marked('up');
    tmux('kill-server');
    assert.equal((await box.ended('x')).end.reason, 'hangup');
    for (const { id, pid } of [kept, too])
      assert.deepEqual([(await box.json('show', id)).end, isAlive(pid)], [null, true]);
  });

  it('resets the terminal after a stop, and keeps from the shell what the TUI left unread', async () => {
    const wrapped = `'${NODE}' '${CLI}' run --name x -- sh -c 'trap "exit 1" TERM; "$@"' sh ${box.fake(`process.on('SIGTERM', () => process.reallyExit(1)); ${TUI}`).join(' ')}`;
    type(`${wrapped}; stty -a | grep -o '.icanon'; read line; echo "got=$line="`, 'Enter');
    await until(() => modes() === '11');
    type('Escape', '[I');
    await box.ok(['stop', 'x']);
    await shows(/^ icanon/m);
    type('Enter');
    await shows(/got==/);
    assert.equal(modes(), '00');
  });

  it('overwrites nothing in a terminal that has left its alternate screen', async () => {
    type(`printf '\\033[?1049h\\033[?1049l'; ${run('--ttl 1s', `console.log('one\\ntwo'); stay();`)}`, 'Enter');
    await shows(/one\ntwo\nstallwatch: .* TTL/);
  });

  it("leaves the screen to a TUI whose script's background job is stopped", async () => {
    box.write('script', `sleep 1000 & echo $! > job.mark; ${box.fake(TUI).join(' ')}`);
    type('sh script', 'Enter');
    await until(() => modes() === '11');
    await box.ok(['stop', `pid:${await box.marked('job')}`]);
    await until(() => box.helpers('__attach').length === 0);
    assert.equal(modes(), '11');
  });

  it('records the hangup of a hand-started run though another terminal opens at once', async () => {
    tmux('new', '-d', '-s', 'first', 'bash --norc');
    type('-t', 'first', box.fake(TUI).join(' '), 'Enter');
    await box.ok(['ttl', `pid:${await box.marked('up')}`, '1h']);
    const { id } = await box.live(({ deadline }) => deadline);
    tmux('kill-session', '-t', 'first', ';', 'new', '-d', 'bash --norc');
    assert.equal((await box.ended(id)).end.reason, 'hangup');
  });

  it("leaves the screen to a pager that has the run's output", async () => {
    box.write('pager', `printf '\\033[?1049h\\033[?1000h'; cat; echo $$ > read.mark; sleep 1000`);
    type(`${run('--ttl 1s', 'stay();')} | sh pager`, 'Enter');
    await box.marked('read');
    assert.equal(modes(), '11');
  });

  it('resets the terminal of a TUI that was started by hand, and tells it why', async () => {
    type(box.fake(TUI).join(' '), 'Enter');
    await until(() => modes() === '11');
    await box.ok(['ttl', `pid:${await box.marked('up')}`, '200ms']);
    await shows(/stallwatch: .* was stopped at its TTL/);
    assert.equal(modes(), '00');
  });
});
