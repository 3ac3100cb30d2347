// Runs whose sessions live in a real shared server, through the command line. Both sessions are in one folder.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { listenersOf } from '../../src/system/listeners.ts';
import { reader } from '../../src/system/processes.ts';
import { CLI, isAlive, NODE, signal, standing, useSandbox } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';
import { openWindow } from '../support/window.mjs';
import { useServers, waitFor, work } from './servers.mjs';

const STALLWATCH = `${NODE} ${CLI}`;

describe('runs in shared servers', () => {
  const box = useSandbox();
  const { playEditor, start, tmux, terminal, shows, type, processesOf } = useServers(box);
  const server = () => until(() => processesOf('server').at(-1), 'a server');
  const inTool = (count) => statusWhen((runs) => runs.length === count && runs.every(({ state }) => state === 'tool'));

  async function statusWhen(wanted) {
    let last;
    await until(
      async () => wanted((last = await box.json('status'))),
      () => `${wanted}, last seen as ${JSON.stringify(last)}`,
    );
    return last.toSorted((a, b) => a.startedAt.localeCompare(b.startedAt));
  }

  /** Sees that the session `ended` is over, and that `other` goes on to finish its task. */
  async function onlyEnded(ended, other) {
    assert.deepEqual([isAlive(await box.marked(ended)), isAlive(await box.marked(other))], [false, true]);
    for (const name of [ended, other]) box.cue(name);
    await box.marked(`${other}-on`);
    await statusWhen((runs) => runs.every(({ state }) => state === 'idle'));
    assert.equal(box.read(`${ended}-on.mark`), '');
  }

  async function serveOpencode() {
    start('opencode', {}, 'opencode serve --pure --port 0');
    const { pid } = await server();
    const [{ port }] = await until(async () => (await listenersOf(pid)).length > 0 && listenersOf(pid));
    box.env.URL = `http://127.0.0.1:${port}`;
  }

  const BEGIN = {
    Codex: (name) => terminal(name, 'codex-tui', work(name)),
    'Claude Code': (name) => start('claude-bg', { TASK: work(name) }).exited,
    async 'opencode 1'(name) {
      if (name === 'a') await serveOpencode();
      start('opencode', { TASK: work(name) }, 'opencode run --attach "$URL" "$TASK"');
    },
    'opencode 2': (name) => void start('opencode2', { TASK: work(name) }),
  };

  async function beginBoth(harness) {
    for (const name of ['a', 'b']) {
      await BEGIN[harness](name);
      await box.marked(name);
    }
    return inTool(2);
  }

  for (const harness of Object.keys(BEGIN)) {
    it(`${harness}: stops the first session by hand, and the second finishes`, async () => {
      const [a] = await beginBoth(harness);
      const { pid } = await server();
      await box.ok(['stop', a.id]);
      assert.deepEqual([isAlive(a.pid), isAlive(pid)], [false, true]);
      await onlyEnded('a', 'b');
      const { end, resume } = await box.json('show', a.id);
      assert.deepEqual([end.reason, end.turnOpen, end.survivors, resume], ['stopped', true, 0, a.resume]);
    });

    it(`${harness}: ends the second session at its TTL after a restart of the monitor, and the first finishes`, async () => {
      await openWindow(box);
      const [, b] = await beginBoth(harness);
      await box.ok(['ttl', b.id, '3s']);
      signal(await box.monitor(), 'SIGKILL');
      assert.equal((await box.ended(b.id)).end.reason, 'ttl');
      await onlyEnded('b', 'a');
    });
  }

  for (const harness of ['Codex', 'opencode 2']) {
    it(`${harness}: says what a frozen server leaves running, hits nothing else, and ends it once it answers`, async () => {
      const [a] = await beginBoth(harness);
      const { pid } = await server();
      signal(pid, 'SIGSTOP');
      const { code, out, err } = await box.cli(['stop', a.id]);
      assert.deepEqual([code, out], [125, '']);
      assert.match(
        err,
        new RegExp(`Could not stop .* still runs in its shared server \\(pid ${pid}\\), as .*did not answer`),
      );
      const [stuck, other] = await statusWhen((runs) => runs.length === 2);
      assert.deepEqual(
        [stuck.state, /Could not stop/.test(stuck.notes[0]), /suspended/.test(other.notes[0])],
        ['stopping', true, true],
      );
      assert.match(await box.ok(['doctor']), /no +\w+ server +pid \d+ has 2 sessions, 2 at work, but it is suspended/);
      signal(pid, 'SIGCONT');
      assert.deepEqual((await box.ended(a.id)).end.unstopped, []);
      await onlyEnded('a', 'b');
    });
  }

  it('opencode 2: says that a killed service will resume the turn', async () => {
    await BEGIN['opencode 2']('a');
    const [{ id, pid }] = await inTool(1);
    // Its client would exit with the service.
    signal(pid, 'SIGSTOP');
    signal((await server()).pid, 'SIGKILL');
    await box.when(id, (run) => /has gone/.test(run.notes[0]));
    assert.match((await box.cli(['stop', id])).err, /Could not stop .*will resume the turn/);
    assert.doesNotMatch(await box.ok(['history']), /stopped on request/);
  });

  it('opencode 2: ends with a client that has finished, and counts every session of a quick loop', async () => {
    const task = { TASK: 'go <<tool:true|text|again:0>>' };
    const once = start('opencode2', task, `${STALLWATCH} run --name once --finally 'touch done' -- "$@"`);
    await once.closed;
    assert.deepEqual(
      [once.err, existsSync(box.path('done')), (await box.json('show', 'once')).tokens.output],
      ['', true, 100],
    );
    await start(
      'opencode2',
      task,
      `${STALLWATCH} run --name loop -- sh -c 'for n in 1 2 3 4 5 6; do "$@"; done' sh "$@"`,
    ).exited;
    await box.when('loop', (run) => run.end && run.tokens.output === 600);
  });

  it('opencode 2: tells two runs that were launched together by the marks on their tools', async () => {
    for (const name of ['a', 'b']) start('opencode2', { TASK: work(name) }, `${STALLWATCH} run --name ${name} -- "$@"`);
    assert.deepEqual((await inTool(2)).map(({ name }) => name).sort(), ['a', 'b']);
    await box.ok(['stop', 'a']);
    assert.deepEqual(
      (await box.json('history')).map(({ name }) => name),
      ['a'],
    );
    await onlyEnded('a', 'b');
  });

  it('opencode 2: does not say stopped while the monitor cannot name its session, and ends that once it can', async () => {
    await openWindow(box);
    const monitor = await box.monitor();
    signal(monitor, 'SIGSTOP');
    const launch = start('opencode2', { TASK: work('a') }, `${STALLWATCH} run --name a --ttl 8s -- "$@"`);
    await until(() => /stallwatch: .*\n/.test(launch.err));
    assert.match(launch.err, /could not stop a .*may still run/);
    signal(monitor, 'SIGCONT');
    const { end } = await box.ended('a');
    assert.deepEqual([end.reason, end.unstopped, await box.json('status')], ['ttl', [], []]);
  });

  it('Claude Code: holds a job that has scheduled its next turn until its TTL', async () => {
    const task = 'go <<call:CronCreate:{"cron":"* * * * *","prompt":"tick"}|text>>';
    await start('claude-bg', { TASK: task }, `${STALLWATCH} run --name a --ttl 10s -- "$@"`).exited;
    const { pid } = await box.when('a', (run) => run.state === 'idle');
    assert.deepEqual([(await box.ended('a')).end.reason, isAlive(pid)], ['ttl', false]);
  });

  it('Codex: keeps the run when its terminal closes, and takes in the terminal that resumes it', async () => {
    await openWindow(box);
    await BEGIN.Codex('a');
    const [{ id, pid, resume }] = await inTool(1);
    await tmux('kill-session', '-t', 'a');
    await until(() => !isAlive(pid));
    assert.equal((await inTool(1))[0].id, id);
    await terminal('again', 'codex-tui', '', resume.join(' '));
    const again = await box.when(id, (run) => run.pid !== pid);
    assert.equal((await inTool(1))[0].id, id);
    await box.ok(['stop', id]);
    assert.deepEqual([isAlive(again.pid), isAlive(await box.marked('a'))], [false, false]);
  });

  it('Codex: lists two terminals that started together once each, and stops the right one', async () => {
    await terminal('first', 'codex-tui', 'go <<text>>');
    await statusWhen(([run]) => run?.state === 'idle' && run.tokens.output > 0);
    await tmux('kill-session', '-t', 'first');
    // Each set-up rewrites Codex's config, so both are done before either starts.
    for (const name of ['a', 'b']) {
      await terminal(name, 'codex-tui', work(name), `sh -c '${waitFor(`${name}-set`)}; exec "$@"' sh "$@"`);
      await box.marked(`${name}-set`);
    }
    for (const name of ['a', 'b']) box.cue(`${name}-set`);
    const tools = [await box.marked('a'), await box.marked('b')];
    const clients = processesOf('maybeClient').filter(({ args }) => args.join().includes('>a.mark'));
    const { id } = (await inTool(2)).find(({ processes }) => processes.some(({ pid }) => pid === tools[0]));
    await box.ok(['stop', id]);
    assert.deepEqual(
      clients.filter(({ pid }) => isAlive(pid)),
      [],
    );
    await onlyEnded('a', 'b');
  });

  it('Codex: follows /new in one run, and alerts on a loop there', async () => {
    await openWindow(box);
    await terminal('a', 'codex-tui', 'go <<text>>');
    const [{ id, resume }] = await statusWhen(([run]) => run?.state === 'idle' && run.tokens.output === 50);
    await shows('a', /Done/);
    await type('a', '/new');
    await shows('a', /^(?![^]*Done)/);
    await type('a', `${'.'.repeat(900)} <<${'tool:cat missing|'.repeat(6)}ping:60>>`);
    const [run] = await statusWhen((runs) => runs.length === 1 && standing(runs[0]).includes('looping'));
    assert.deepEqual([run.id, run.resume.join() === resume.join()], [id, false]);
  });

  it('Codex: gives a launched terminal a server of its own, and reaches the shared one from a script', async () => {
    const run = `${STALLWATCH} run --ttl 1h`;
    await terminal('a', 'codex-tui', work('a'), `${run} --name a -- "$@"`);
    await box.marked('a');
    assert.deepEqual(processesOf('server'), []);
    await terminal('b', 'codex-tui', work('b'), `${run} --name b -- sh -c '"$@"; :' sh "$@"`);
    await box.marked('b');
    await BEGIN.Codex('c');
    await box.marked('c');
    await inTool(3);
    await box.ok(['stop', 'b']);
    await box.ok(['stop', 'a']);
    assert.deepEqual([isAlive(await box.marked('a')), (await box.json('show', 'b')).leftovers], [false, []]);
    await onlyEnded('b', 'c');
  });

  it("Codex: watches each session of an editor's own server, and refuses to stop what it cannot reach", async () => {
    const editor = await playEditor();
    const [{ id, notes }] = await inTool(2);
    assert.match(notes[0], /not stopped or limited/);
    assert.match((await box.cli(['stop', id])).err, /Nothing was done/);
    assert.deepEqual([(await inTool(2))[0].origin, isAlive(editor.pid)], ['discovered', true]);
  });

  it('Claude Code: keeps a launched job under its limits, and none of its marks reach the next job', async () => {
    const launch = start(
      'claude-bg',
      { TASK: 'go <<tool:echo $$ >a.mark|tool:sleep 0.2; date +%N>>' },
      `${STALLWATCH} run --name a --max-tokens 3000 --finally 'echo $$ >finally.mark' -- "$@"`,
    );
    assert.equal(await launch.exited, 0, launch.err);
    await BEGIN['Claude Code']('b');
    const other = await box.marked('b');
    assert.deepEqual([reader.environment(other).STALLWATCH_RUN, reader.marker(other)], [undefined, null]);
    const { end } = await box.ended('a');
    await box.marked('finally');
    assert.deepEqual([end.reason, end.survivors, (await inTool(1)).length], ['tokens', 0, 1]);
  });

  it("Claude Code: holds a script's job, spares the daemon that it started, and ends with the job", async () => {
    const launch = start(
      'claude-bg',
      { TASK: work('a') },
      `${STALLWATCH} run --name a --ttl 1h -- sh -c '"$@"; :' sh "$@"`,
    );
    assert.equal(await launch.exited, 0, launch.err);
    await box.marked('a');
    await BEGIN['Claude Code']('b');
    const [a] = await inTool(2);
    assert.deepEqual([a.name, a.deadline !== null], ['a', true]);
    box.cue('a');
    const { end, leftovers, tokens } = await box.ended('a');
    assert.deepEqual([end.reason, end.exitCode, end.turnOpen, leftovers, tokens.output], ['exited', 0, false, [], 150]);
    assert.ok(isAlive(await box.marked('b')));
  });

  it('Claude Code: keeps a launched terminal under its TTL when /bg has moved its session', async () => {
    const line = `${STALLWATCH} run --name a --ttl 1h -- claude "$TASK" --permission-mode manual --allowedTools Bash`;
    await terminal('a', 'claude-bg', `go <<text>>`, line);
    const [before] = await statusWhen(([run]) => run?.state === 'idle' && run.tokens.output === 50);
    await type('a', 'again <<ping:60|tool:sleep 300>>');
    await box.when('a', (run) => run.state === 'model');
    await type('a', '/bg');
    await until(() => !isAlive(before.pid), 'the terminal to exit');
    const [moved] = await statusWhen((runs) => runs.length === 1 && runs[0].state === 'tool');
    assert.deepEqual(
      [moved.id, moved.resume.join() === before.resume.join(), moved.tokens.output],
      [before.id, false, 100],
    );
    await box.ok(['ttl', 'a', '1s']);
    assert.deepEqual([(await box.ended('a')).end.reason, isAlive(moved.pid)], ['ttl', false]);
  });
});
