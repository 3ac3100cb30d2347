// What the hosts make of command lines and files. test/shared/host-adapters.test.mjs has the real servers.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { readLastTurn } from '../../src/harnesses/codex/last-turn.ts';
import { findDescriptor } from '../../src/harnesses/descriptors.ts';
import { OpencodeRows } from '../../src/harnesses/opencode/rows.ts';
import { ServerLog } from '../../src/harnesses/opencode/server-log.ts';
import { roleOf } from '../../src/harnesses/recognise.ts';
import { tieSessions } from '../../src/harnesses/ties.ts';
import { parseLsof, parseNetstat, parseProcNet } from '../../src/system/listeners.ts';
import { useSandbox } from '../support/sandbox.mjs';

const T = Date.UTC(2027, 0, 2);
const iso = (at) => new Date(at).toISOString();

describe('roles', () => {
  const lines = {
    server: [
      'codex app-server --listen unix:// --analytics-default-enabled --managed-daemon',
      'claude daemon run --origin transient',
      'opencode serve --service',
      'opencode web',
    ],
    privateServer: ['codex -c a=b app-server', 'codex app-server --listen stdio://', 'opencode serve --stdio --port 0'],
    part: [
      'codex app-server daemon pid-update-loop',
      'claude --bg-pty-host a.sock 200 50 -- claude --resume a.jsonl',
      'claude --bg-spare a.sock',
    ],
    errand: ['codex app-server proxy', 'claude stop 3f69615b', 'claude daemon status', 'opencode service status'],
    launcher: ['claude --bg task', 'claude task --background'],
    client: ['claude attach 3f69615b', 'opencode attach URL', 'opencode run --attach URL', 'opencode --server=URL'],
    maybeClient: ['codex', 'codex resume --last', 'opencode', 'opencode run task'],
    alone: ['codex exec task', 'codex --no-daemon', 'claude', 'claude -p task', 'opencode run --standalone', 'gemini'],
  };
  for (const [role, commands] of Object.entries(lines)) {
    it(`knows what is ${role}`, () => {
      for (const command of commands) {
        const [name, ...args] = command.split(' ');
        assert.equal(roleOf(findDescriptor(name), args), role, command);
      }
    });
  }
});

describe('ties', () => {
  const session = (id, second, more) => ({ id, cwd: '/a', beganAt: T + second * 1000, working: true, ...more });
  const client = (pid, second, args = [], more) => ({ pid, startedAt: T + second * 1000, cwd: '/a', args, ...more });
  function tie(harness, sessions, clients) {
    const ties = tieSessions(findDescriptor(harness), { cwd: '/server', sessions }, clients);
    return sessions.map(({ id }) => ties.get(id)).map((found) => found && `${found.certainty} ${found.pids}`);
  }

  it('tells clients in one folder apart by their starts, unless they started together', () => {
    const sessions = [session('x', 1), session('y', 3)];
    assert.deepEqual(tie('codex', sessions, [client(2, 2), client(1, 0)]), ['likely 1', 'likely 2']);
    assert.deepEqual(tie('codex', sessions, [client(1, 0), client(2, 0.5)]), ['ambiguous 1,2', 'ambiguous 1,2']);
  });

  it('takes the word of the arguments', () => {
    assert.deepEqual(tie('opencode', [session('x', 1)], [client(1, 0), client(2, 9, ['--session=x'])]), ['exact 2']);
    const jobs = [session('x', 1, { alias: 'job' }), session('y', 3)];
    assert.deepEqual(tie('claude', jobs, [client(1, 2, ['attach', 'job'])]), ['exact 1', undefined]);
  });

  it('does not give the session of a closed terminal to its neighbour as more than possible', () => {
    const sessions = [session('x', 1), session('y', 61)];
    assert.deepEqual(tie('codex', sessions, [client(1, 0)]), ['likely 1', 'possible 1']);
    const closed = client(2, 60, [], { endedAt: T + 70_000 });
    assert.deepEqual(tie('codex', sessions, [client(1, 0), closed]), ['likely 1', 'likely 2']);
    assert.deepEqual(tie('opencode', sessions, [client(1, 0, ['run'])]), ['likely 1', undefined]);
  });

  it('gives a late first session to the client that has none, and a working one to a client that resumes', () => {
    assert.deepEqual(tie('opencode', [session('x', 600)], [client(1, 0)]), ['possible 1']);
    const sessions = [session('x', 1), session('y', 2, { working: false })];
    assert.deepEqual(tie('codex', sessions, [client(1, 60, ['resume', '--last'])]), ['possible 1', undefined]);
  });

  it('goes by the folder that a client works in', () => {
    const sessions = ['/b', '/server', '/a'].map((cwd) => session(cwd.slice(1).repeat(2), 1, { cwd }));
    const clients = [client(1, 0, ['run', '--attach', 'URL', '--dir=../b']), client(2, 0, ['attach', 'URL'])];
    const expected = [process.platform === 'win32' ? undefined : 'likely 1', 'possible 2', undefined];
    assert.deepEqual(tie('opencode', sessions, clients), expected);
  });
});

describe("the end of Codex's rollout", () => {
  const box = useSandbox();
  const row = (type, payload) => ({ timestamp: iso(T), ordinal: 1, type, payload });
  const edge = (type) => row('event_msg', { type });

  it('says whether a turn is open in this server, and in which folder', () => {
    const path = box.append(
      'rollout.jsonl',
      edge('task_started'),
      row('turn_context', { turn_id: 'a', cwd: '/a "b"' }),
    );
    box.append('rollout.jsonl', row('response_item', { output: JSON.stringify(edge('task_complete')) }));
    assert.deepEqual(readLastTurn(path, T), { open: true, cwd: '/a "b"' });
    assert.equal(readLastTurn(path, T + 1).open, false);
    box.append('rollout.jsonl', row('response_item', { output: 'x'.repeat(200_000) }));
    assert.equal(readLastTurn(path, 0).open, true);
    box.append('rollout.jsonl', edge('turn_aborted'));
    assert.equal(readLastTurn(path, 0).open, false);
  });
});

describe("opencode's log", () => {
  const box = useSandbox();
  const line = (at, run, message) => `timestamp=${iso(T + at)} level=INFO run=${run} message=${message}\n`;

  it("takes for the server's the lines of a process that began with it", () => {
    const lines = [
      line(-1000, 'before', 'loading'),
      line(100, 'client', String.raw`"cli starting" args="[\"run\"]"`),
      line(200, 'server', String.raw`"cli starting" args="[\"serve\",\"--service\"]"`),
      line(300, 'before', 'loop session.id=ses_a step=0'),
      line(400, 'server', '"location services booted" directory="/a b" durationMs=1'),
      line(5000, 'after', 'loop session.id=ses_b step=0'),
    ];
    const logged = new ServerLog(box.write('opencode.log', lines.join('')), T).poll();
    assert.deepEqual(logged, [{ firstAt: T + 200, version: 2, sessions: new Set(), folders: new Set(['/a b']) }]);
  });
});

describe("opencode 2's rows", () => {
  function eventsOf(rows) {
    const reader = new OpencodeRows();
    const events = [];
    for (const row of rows) {
      assert.equal(reader.read(row), 'read');
      reader.flush((event) => events.push(event));
    }
    return events;
  }
  const answer = (data) => ({ _table: 'session_message', id: 'm', session_id: 's', type: 'assistant', data });

  it('tell a recorded turn once, however often they are read', () => {
    const text = fs.readFileSync(new URL('../fixtures/opencode2.jsonl', import.meta.url), 'utf8');
    const rows = text
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    const events = eventsOf([...rows, ...rows]);
    const told = events.filter(({ type }) => type !== 'usage').map(({ type, error }) => (error ? 'failed' : type));
    const call = ['request-start', 'tool-start'];
    assert.deepEqual(told, [
      'turn-start',
      ...call,
      'tool-end',
      ...call,
      'failed',
      'request-start',
      'request-end',
      'turn-end',
    ]);
    const usage = events.filter(({ type }) => type === 'usage').map(({ model, tokens }) => ({ model, ...tokens }));
    assert.deepEqual(usage, Array(3).fill({ model: 'm', input: 100, output: 50, cacheRead: 300, cacheWrite: 20 }));
  });

  it('tell each attempt, and leave a question as the last word', () => {
    const question = { id: 'c', name: 'question', state: { status: 'running' }, time: { ran: T + 2100 } };
    const events = eventsOf([
      answer({ time: { created: T }, retry: { attempt: 2, at: T + 2000 } }),
      answer({ time: { created: T + 2000, streamed: T + 2200 }, content: [question] }),
    ]);
    assert.deepEqual(
      events.map(({ type }) => type),
      ['request-start', 'retry', 'request-start', 'tool-start', 'needs-you'],
    );
    assert.equal(events[1].inMs, 2000);
  });
});

describe('listeners', () => {
  const expected = [
    { host: '127.0.0.1', port: 4096 },
    { host: '::1', port: 4097 },
  ];

  it("are a process's own, and only those that loopback reaches", () => {
    const row = (local, state, inode) => `  0: ${local} 00000000:0000 ${state} 0:0 00:0 0 1000 0 ${inode} 1`;
    const rows = [
      row('0100007F:1000', '0A', 1),
      row(`${'0'.repeat(32)}:1001`, '0A', 2),
      row('0500000A:1002', '0A', 3),
      row('0100007F:1003', '01', 4),
      row('0100007F:1004', '0A', 5),
    ];
    assert.deepEqual(
      parseProcNet(
        rows.join('\n'),
        [1, 2, 3, 4].map((inode) => `socket:[${inode}]`),
      ),
      expected,
    );
    assert.deepEqual(
      parseLsof('p7\nf8\ntIPv4\nn*:4096\nf9\ntIPv6\nn[::1]:4097\nf10\ntIPv4\nn10.0.0.5:4098\n'),
      expected,
    );
    const netstat = [
      '  TCP    0.0.0.0:4096     0.0.0.0:0        LISTENING       7',
      '  TCP    127.0.0.1:4099   0.0.0.0:0        LISTENING       17',
      '  TCP    127.0.0.1:4096   127.0.0.1:5000   ESTABLISHED     7',
      '  TCP    [::]:4097        [::]:0           ABHÖREN         7',
    ];
    assert.deepEqual(parseNetstat(netstat.join('\r\n'), 7), expected);
  });
});
