import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { testForHost } from '../../src/harnesses/recognise.ts';
import { findMembers } from '../../src/system/members.ts';
import { ProcessTable } from '../../src/system/process-table.ts';
import { reader } from '../../src/system/processes.ts';
import { LINUX, useSandbox } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';

const HAS_SSH_AGENT = spawnSync('sh', ['-c', 'command -v ssh-agent']).status === 0;

(LINUX ? describe : describe.skip)('what is spared as shared', () => {
  const box = useSandbox();

  /** Runs a script as a run's, and once it has a process of each name gives the names of those that are spared. */
  async function spared(script, ...names) {
    const top = reader.get(box.spawn(['sh', '-c', `${script}\nsleep 1000`], { env: { STALLWATCH_RUN: box.root } }).pid);
    const scope = { top, known: [], tags: [`run=${box.root}`], born: top.born, multiplexer: '', isHost: testForHost };
    const find = () => findMembers(ProcessTable.read(), scope);
    await until(() => names.every((name) => find().some((member) => member.name === name)), `${names}`);
    return find().flatMap(({ name, shared }) => (shared ? name : []));
  }

  it("is nothing that has only a server's name, title or variable", async () => {
    box.write('code', '#!/bin/sh\nsleep 1000\n', 0o755);
    fs.copyFileSync('/bin/sleep', box.path('firefox'));
    const titled = box.fake(`require('net').createServer().listen('socket', () => (process.title = 'tmux: server'));`);
    const host = box.fake('stay();', 'opencode');
    const script = `./code & ./firefox 1000 & ${titled.join(' ')} & TMUX=/s,1,0 tail -f code & ${host.join(' ')} serve &`;
    assert.deepEqual(await spared(script, 'code', 'firefox', 'tmux: server', 'tail', 'node'), []);
  });

  (HAS_SSH_AGENT ? it : it.skip)('is an ssh-agent, unless it was kept in the foreground', async () => {
    const script =
      'ssh-agent -D -a own & ssh-agent -a login; until [ -e own ]; do sleep 0.1; done; tail -f /dev/null &';
    assert.deepEqual(await spared(script, 'tail'), ['ssh-agent']);
  });
});
