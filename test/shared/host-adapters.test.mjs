// Each host against its real server, with two sessions in one folder.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { findDescriptor } from '../../src/harnesses/descriptors.ts';
import { loadHost } from '../../src/harnesses/hosts.ts';
import { adapter as opencodeAdapter } from '../../src/harnesses/opencode/adapter.ts';
import { tieSessions } from '../../src/harnesses/ties.ts';
import { listenersOf } from '../../src/system/listeners.ts';
import { reader } from '../../src/system/processes.ts';
import { isAlive, signal, useSandbox } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';
import { note } from './real.mjs';
import { useServers, waitFor, work } from './servers.mjs';

describe('hosts', () => {
  const box = useSandbox();
  const { playEditor, start, terminal, type, processesOf, requests } = useServers(box);
  let host;

  async function watch(role = 'server') {
    const server = await until(() => processesOf(role).at(-1), `a ${role}`);
    host = loadHost(server.harness.name);
    const watcher = host.createWatcher(server);
    let last;
    const when = (wanted) =>
      until(
        () => wanted((last = watcher(Date.now())).sessions) && last.sessions.toSorted((a, b) => a.beganAt - b.beganAt),
        () => `${wanted}, last seen as ${JSON.stringify(last)}`,
      );
    const working = (count) => when((sessions) => sessions.filter((session) => session.working).length === count);
    const tie = (sessions, clients) => {
      const ties = tieSessions(server.harness, { cwd: server.cwd, sessions }, clients);
      return sessions.map(({ id }) => ties.get(id));
    };
    return { ...server, when, working, tie };
  }

  async function end({ ref }) {
    const began = Date.now();
    await host.endSession(JSON.parse(JSON.stringify(ref)));
    note(`${ref.harness}: ended in ${Date.now() - began} ms`);
  }

  const carries = (pid, { marks }) =>
    marks.some((mark) => reader.environment(pid)[mark.split('=')[0]] === mark.split('=')[1]);
  const likely = (clients) => clients.map(({ pid }) => ({ certainty: 'likely', pids: [pid] }));

  /** Ends the session that works as `a`, twice, and lets the one that works as `b` finish. */
  async function endOneOfTwo(server, session) {
    const [a, b] = [await box.marked('a'), await box.marked('b')];
    await end(session);
    await end(session);
    await until(() => !isAlive(a), 'its tool to end');
    assert.ok(isAlive(b));
    await server.working(1);
    for (const name of ['a', 'b']) box.cue(name);
    await box.marked('b-on');
    await server.working(0);
    assert.equal(box.read('a-on.mark'), '');
  }

  async function whileFrozen({ pid }, act) {
    signal(pid, 'SIGSTOP');
    await act();
    signal(pid, 'SIGCONT');
  }

  async function kill({ pid }) {
    signal(pid, 'SIGKILL');
    await until(() => !isAlive(pid));
  }

  describe('Codex', () => {
    it('tells two terminals apart, and ends the session of the one that started the daemon', async () => {
      for (const name of ['a', 'b']) {
        await terminal(name, 'codex-tui', work(name));
        await box.marked(name);
      }
      const server = await watch();
      const sessions = await server.working(2);
      const clients = processesOf('maybeClient');
      assert.deepEqual(server.tie(sessions, clients), likely(clients));
      assert.deepEqual(clients.map(host.worksAlone), [false, false]);
      const pids = clients.map(({ pid }) => pid);
      assert.deepEqual(await host.findClients(sessions[1].ref, pids), [pids[1]]);
      const tool = await box.marked('a');
      assert.deepEqual(
        sessions.map((session) => carries(tool, session)),
        [true, false],
      );
      await endOneOfTwo(server, sessions[0]);
    });

    it('pauses a goal, and says what a frozen daemon cannot do', async () => {
      await terminal('a', 'codex-tui', 'go <<ping:1>>');
      const server = await watch();
      await server.when(([session]) => session?.working === false && requests().length > 1);
      await type('a', '/goal go on <<ping:2>>');
      const [session] = await server.working(1);
      await whileFrozen(server, () => assert.rejects(end(session), /did not answer in 2s/));
      await end(session);
      const { length } = requests();
      await sleep(3000);
      assert.equal(requests().length, length);
      await server.working(0);
      await kill(server);
      await end(session);
      assert.deepEqual(processesOf('server'), []);
    });

    it('knows a terminal with a private server', async () => {
      Object.assign(box.env, findDescriptor('codex').host.privateEnv);
      await terminal('a', 'codex-tui', work('a'));
      await box.marked('a');
      assert.deepEqual(processesOf('maybeClient').map(loadHost('codex').worksAlone), [true]);
      assert.deepEqual(processesOf('server'), []);
    });

    it("lists the sessions of an editor's own server, and says that it cannot end them", async () => {
      const editor = await playEditor();
      const [session] = await (await watch('privateServer')).working(2);
      assert.equal(session.cwd, box.project);
      await assert.rejects(end(session), { message: session.cannotEnd });
      editor.stdin.end();
      await once(editor, 'close');
      await end(session);
    });
  });

  describe('Claude Code', () => {
    async function launch(name, env) {
      await start('claude-bg', { TASK: work(name), ...env }).exited;
      await box.marked(name);
    }

    it('knows a job by its tag and a terminal by its job, and ends one job', async () => {
      const tag = randomUUID();
      await launch('a', { [findDescriptor('claude').host.tagVariable]: tag });
      await launch('b');
      const server = await watch();
      const sessions = await server.when((all) => all.filter(({ transcripts }) => transcripts[0]).length === 2);
      assert.deepEqual(
        sessions.map(({ launchedBy }) => launchedBy),
        [[tag], []],
      );
      const tool = await box.marked('a');
      assert.deepEqual(
        sessions.map((session) => carries(tool, session)),
        [true, false],
      );
      await terminal('b', 'claude-bg', '', `claude attach ${sessions[1].alias}`);
      const { pid } = await until(() => processesOf('client')[0]);
      assert.deepEqual(server.tie(sessions, processesOf('client')), [undefined, { certainty: 'exact', pids: [pid] }]);
      await endOneOfTwo(server, sessions[0]);
      assert.ok(!isAlive(sessions[0].worker.pid));
    });

    it('ends a job under a frozen daemon, and for good one that has lost both worker and daemon', async () => {
      for (const name of ['a', 'b']) await launch(name);
      const server = await watch();
      const [a, b] = await server.working(2);
      await whileFrozen(server, () => end(a));
      await server.when((all) => all.length === 1);
      await kill(b.worker);
      await server.when(([session]) => session && !session.worker);
      await kill(server);
      await end(b);
      assert.deepEqual(processesOf('server'), []);
      await launch('c');
      // A job is revived after about 10 s.
      await sleep(12_000);
      const left = await server.when(() => true);
      assert.deepEqual(
        left.map(({ id }) => [a.id, b.id].includes(id)),
        [false],
      );
    });

    it('follows a session that /bg has moved', async () => {
      await terminal('a', 'claude-bg', work('a'), 'claude "$TASK" --permission-mode manual --allowedTools Bash');
      const id = reader.environment(await box.marked('a')).CLAUDE_CODE_SESSION_ID;
      await type('a', '/bg');
      const [session] = await (await watch()).when(([first]) => first?.worker);
      assert.equal(session.continues, id);
      await end(session);
    });
  });

  describe('opencode 1', () => {
    it('lists the sessions of the server alone, and ends one with its password', async () => {
      box.env.OPENCODE_SERVER_PASSWORD = 'open sesame';
      start('opencode', {}, 'opencode serve --pure --port 0');
      const server = await watch();
      const [{ port }] = await until(async () => (await listenersOf(server.pid)).length > 0 && listenersOf(server.pid));
      const attach = `opencode run --attach http://127.0.0.1:${port}`;
      for (const [name, options] of [
        ['a', '--dir "$PWD"'],
        ['b', ''],
      ]) {
        start('opencode', { TASK: work(name) }, `${attach} ${options} "$TASK"`);
        await box.marked(name);
      }
      start('opencode', { TASK: work('alone') });
      const other = reader.environment(await box.marked('alone'));
      assert.deepEqual(processesOf('maybeClient').map(host.worksAlone), [true]);
      const sessions = await server.working(2);
      assert.deepEqual(server.tie(sessions, processesOf('client')), likely(processesOf('client')));
      assert.deepEqual(
        sessions.map(({ unsure }) => unsure),
        [false, false],
      );
      assert.doesNotMatch(JSON.stringify(sessions), /sesame/);

      const [alone] = processesOf('maybeClient').filter(({ pid }) => `${pid}` === other.OPENCODE_PID);
      const locate = opencodeAdapter.createLocator(alone);
      const { id } = await until(() => locate(Date.now(), false).sessions[0]);
      await assert.rejects(end({ ref: { ...sessions[0].ref, session: id } }), /not in this server/);
      await whileFrozen(server, () => assert.rejects(end(sessions[0]), /did not answer in 2s/));
      await endOneOfTwo(server, sessions[0]);
      await kill(server);
      await end(sessions[1]);
    });
  });

  describe('opencode 2', () => {
    const call = (name, input) =>
      `call:${name}:${JSON.stringify(input).replace(/[<>|]/g, (c) => `\\u00${c.charCodeAt(0).toString(16)}`)}`;

    async function run(name, task = work(name), env = {}) {
      start('opencode2', { TASK: task, ...env });
      return box.marked(name);
    }

    it('tells two clients apart, and ends the session of the one that started the service', async () => {
      const tool = await run('a');
      await run('b');
      const server = await watch();
      const sessions = await server.working(2);
      const clients = processesOf('maybeClient');
      assert.deepEqual(server.tie(sessions, clients), likely(clients));
      assert.deepEqual(clients.map(host.worksAlone), [false, false]);
      assert.deepEqual(
        sessions.map((session) => carries(tool, session)),
        [true, false],
      );
      await endOneOfTwo(server, sessions[0]);
    });

    it('ends a subagent and a background command, whose end would begin a turn', async () => {
      const background = call('shell', { command: waitFor('a'), background: true });
      const prompt = `<<${call('shell', { command: waitFor('sub') })}|ping:60>>`;
      const delegate = call('subagent', { description: 'd', agent: 'general', prompt });
      const tools = [await run('a', `go <<${background}|${delegate}|ping:60>>`), await box.marked('sub')];
      const server = await watch();
      const [session] = await server.when(([first]) => first?.marks.length === 2);
      assert.ok(tools.every((tool) => carries(tool, session)));
      await end(session);
      await until(() => !tools.some(isAlive), 'the tools to end');
      await sleep(1000);
      await server.working(0);
    });

    it('says what a frozen service cannot do, and that a dead one will resume the turn', async () => {
      await start('opencode2', { TASK: 'go <<text>>' }).exited;
      await run('a');
      const server = await watch();
      const [idle, busy] = await server.when((all) => all.length === 2);
      await whileFrozen(server, () => assert.rejects(end(busy), /did not answer in 2s/));
      for (const client of processesOf('maybeClient')) await kill(client);
      await kill(server);
      await end(idle);
      await assert.rejects(end(busy), /will resume the turn/);
      assert.deepEqual(processesOf('server'), []);

      await run('b');
      await end(busy);
      await (await watch()).working(1);
    });

    it('reads the rows of a standalone run', async () => {
      await run('a', work('a'), { FLAGS: '--auto --standalone' });
      const locate = opencodeAdapter.createLocator(processesOf('alone')[0]);
      const { id, transcripts } = await until(() => locate(Date.now(), false).sessions[0]);
      const { format } = opencodeAdapter;
      const rows = format.createReader(transcripts[0].path);
      const events = [];
      const emit = (event) => events.push(event);
      const feed = format.createFeed(transcripts[0].path, id, 0, (row) =>
        assert.equal(rows.read(row, emit, 0), 'read'),
      );
      const seen = (type) =>
        until(() => {
          if (feed.poll()) rows.flush(emit);
          return events.find((event) => event.type === type);
        }, type);
      assert.equal((await seen('tool-start')).name, 'shell');
      box.cue('a');
      await seen('turn-end');
      const usage = events.filter(({ type }) => type === 'usage').map(({ model, tokens }) => [model, tokens.output]);
      assert.deepEqual(usage, Array(3).fill(['m', 50]));
    });
  });
});
