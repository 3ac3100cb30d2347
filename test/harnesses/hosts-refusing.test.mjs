// Ending a session in servers that the real harnesses cannot play: of another version, refusing, or never done.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import { WebSocketServer } from 'ws';
import { identityOf } from '../../src/core/model/identity.ts';
import { host as claude } from '../../src/harnesses/claude/host.ts';
import { host as codex } from '../../src/harnesses/codex/host.ts';
import { host as opencode } from '../../src/harnesses/opencode/host.ts';
import { self } from '../../src/system/processes.ts';
import { LINUX, useSandbox } from '../support/sandbox.mjs';

(LINUX ? describe : describe.skip)('a server that does not end a session', () => {
  const box = useSandbox();
  const GONE = { pid: process.pid, start: 'earlier' };
  let server;

  afterEach(() => server?.close());

  async function endInCodex(answers) {
    const socket = box.path('s.sock');
    await once((server = http.createServer().listen(socket)), 'listening');
    new WebSocketServer({ server }).on('connection', (peer) =>
      peer.on('message', (frame) => {
        const { id, method } = JSON.parse(frame);
        const result = { initialize: {}, 'thread/loaded/list': { data: ['t'] }, ...answers }[method];
        if (result === 'hang up') return peer.terminate();
        peer.send(JSON.stringify(result ? { id, result } : { id, error: { message: `unknown variant ${method}` } }));
      }),
    );
    return codex.endSession({ session: 't', server: GONE, where: { socket } });
  }
  const active = { 'thread/read': { thread: { id: 't', status: { type: 'active' } } } };

  for (const [how, answers, cause] of [
    ['lacks a call', active, /unknown version: it has no thread\/turns\/list/],
    ['answers in another shape', { 'thread/read': { id: 't' } }, /unknown version: the answer to thread\/read/],
    ['hangs up', { 'thread/read': 'hang up' }, /closed the connection/],
    ['works on', { ...active, 'thread/turns/list': { data: [{ id: '1' }] }, 'turn/interrupt': {} }, /works on/],
  ]) {
    it(`is named when Codex's ${how}`, () => assert.rejects(endInCodex(answers), cause));
  }

  async function endInOpencode(answer, { pid = process.pid, identity = identityOf(self()) } = {}) {
    await once((server = http.createServer(answer).listen(0, '127.0.0.1')), 'listening');
    const url = `http://127.0.0.1:${server.address().port}`;
    const service = box.write('service.json', JSON.stringify({ pid, url, password: 'secret' }));
    return opencode.endSession({ session: 's', server: identity, where: { service, version: '2' } });
  }

  for (const [how, status, cause] of [
    ['wants another password', 401, /wants a password/],
    ['refuses', 500, /refused GET \/api\/info with status 500/],
    ['answers with a page', 200, /unknown version/],
  ]) {
    it(`is named when opencode's ${how}`, () =>
      assert.rejects(
        endInOpencode((_, response) => response.writeHead(status).end('<html>')),
        cause,
      ));
  }

  it("gives no password to a process that has a dead service's port and pid", async () => {
    let calls = 0;
    const ending = endInOpencode((_, response) => response.end(`${++calls}`), { identity: GONE });
    await assert.rejects(ending, /has gone/);
    assert.equal(calls, 0);
  });

  it('is named when `claude stop` fails, and when its roster cannot be read', async () => {
    const roster = box.write('../home/.claude/daemon/roster.json', '{"jobs":[]}');
    const program = box.write('../bin/program', '#!/bin/sh\necho "no such command: $1" >&2; exit 1\n', 0o755);
    const ending = claude.endSession({ session: 's', server: GONE, where: { home: box.home, program, job: 'j' } });
    await assert.rejects(ending, /`claude stop` failed: no such command: stop/);
    const watch = claude.createWatcher({ chain: [self()], env: {}, home: box.home });
    assert.deepEqual(watch(Date.now()), {
      sessions: [],
      failure: { path: roster, why: 'it is of an unknown version' },
    });
  });
});
