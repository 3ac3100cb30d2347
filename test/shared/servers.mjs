// Real harnesses that work in shared servers, in a sandbox, against a provider that takes its steps from each task.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { recognise, roleOf } from '../../src/harnesses/recognise.ts';
import { elapsed } from '../../src/system/clock.ts';
import { reader } from '../../src/system/processes.ts';
import { until } from '../support/until.mjs';
import { startMock } from './real.mjs';

export const waitFor = (name) => `echo $$ >${name}.mark; until [ -e ${name}.cue ]; do sleep 0.2; done`;
export const work = (name) => `go <<tool:${waitFor(name)}|tool:echo $$ >${name}-on.mark|text>>`;

export function keepSocketsIn(box) {
  beforeEach(() => {
    assert.equal(process.env.ISOLATED, '1', 'run these under tools/isolated');
    Object.assign(box.env, { TMUX_TMPDIR: box.home, XDG_RUNTIME_DIR: box.home, TMPDIR: box.home, SHELL: '/bin/bash' });
  });

  // real-harness binds these to a folder in the sandbox, which the next test does not have.
  afterEach(() => {
    if (process.env.ISOLATED !== '1') return;
    for (const name of ['codex', 'cc']) spawnSync('umount', ['-l', `/tmp/${name}-daemon-${process.getuid()}`]);
  });
}

export function useServers(box) {
  let mock;
  keepSocketsIn(box);
  beforeEach(async () => (mock = await startMock(box, ['text'])));

  /** `line` replaces the harness's usual command line. */
  const command = (harness, line) => [...mock.command(harness), ...(line ? ['sh', '-c', `exec ${line}`, 'sh'] : [])];
  const start = (harness, env, line) => box.spawn(command(harness, line), { env, stdio: ['ignore', 'pipe', 'pipe'] });
  const tmux = (...args) => box.spawn(['tmux', ...args], { stdio: 'ignore' }).exited;
  const terminal = (name, harness, task, line) =>
    tmux('new-session', '-d', '-s', name, '-x', '150', '-y', '45', '-e', `TASK=${task}`, ...command(harness, line));

  const shows = (name, pattern) =>
    until(
      () => pattern.test(spawnSync('tmux', ['capture-pane', '-pJ', '-t', `${name}:`], { env: box.env }).stdout),
      `${pattern} in ${name}`,
    );

  async function type(name, text) {
    await tmux('send-keys', '-t', `${name}:`, '-l', text);
    // Enter would be taken for part of a paste.
    await sleep(500);
    await tmux('send-keys', '-t', `${name}:`, 'Enter');
  }

  function processesOf(role) {
    return box
      .processes()
      .toSorted((a, b) => a.born - b.born)
      .flatMap((info) => {
        const { harness, args } = recognise(reader.argv(info.pid), info.name) ?? {};
        if (!harness || roleOf(harness, args) !== role) return [];
        const { pid } = info;
        const startedAt = Date.now() - (elapsed() - info.born);
        const place = { cwd: reader.cwd(pid), env: reader.environment(pid), home: box.home };
        return { pid, harness, args, chain: [info], startedAt, rivalSeenAt: 0, ...place };
      });
  }

  /** Starts a server of its own as an editor would, with the sessions `a` and `b`. */
  async function playEditor() {
    const editor = box.spawn(command('codex', 'codex app-server'));
    const replies = createInterface({ input: editor.stdout });
    async function call(method, params) {
      const id = randomUUID();
      const replied = new Promise((resolve) => replies.on('line', (line) => line.includes(id) && resolve(line)));
      editor.stdin.write(`${JSON.stringify({ id, method, params })}\n`);
      return JSON.parse(await replied).result;
    }
    await call('initialize', { clientInfo: { name: 'editor', version: '1' } });
    for (const name of ['a', 'b']) {
      const { thread } = await call('thread/start', { cwd: box.project });
      await call('turn/start', { threadId: thread.id, input: [{ type: 'text', text: work(name) }] });
      await box.marked(name);
    }
    return editor;
  }

  return { playEditor, start, tmux, terminal, shows, type, processesOf, requests: () => mock.requests() };
}
