// The released version, built from its commit, beside this one.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { fakeClaude } from '../support/fake-claude.mjs';
import { claude, tick } from '../support/rows.mjs';
import { isAlive, NODE, signal, useSandbox } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';

const RELEASED = '939ab9d';
const PROJECT = fileURLToPath(new URL('../..', import.meta.url));

/** A value without the fields that have been added since. */
function asReleased(value, released) {
  if (typeof value !== 'object' || !value || !released) return value;
  if (Array.isArray(value)) return value.map((each, index) => asReleased(each, released[index]));
  return Object.fromEntries(Object.keys(released).map((key) => [key, asReleased(value[key], released[key])]));
}

describe('an upgrade from format 1', () => {
  const box = useSandbox();
  let folder;

  before(() => {
    folder = fs.mkdtempSync(join(tmpdir(), 'sw-released-'));
    execFileSync('sh', ['-c', `git archive ${RELEASED} | tar -xC "$0"`, folder], { cwd: PROJECT });
    fs.symlinkSync(join(PROJECT, 'node_modules'), join(folder, 'node_modules'));
    execFileSync(NODE, ['esbuild.mjs'], { cwd: folder });
  });
  after(() => fs.rmSync(folder, { recursive: true }));

  async function old(...args) {
    const child = box.spawn([NODE, join(folder, 'dist/cli.js'), ...args]);
    await child.closed;
    assert.equal(await child.exited, 0, child.err);
    return args.includes('--json') ? JSON.parse(child.out) : child.out.trim();
  }

  const oldRun = (wanted) => until(async () => (await old('status', '--json')).find(wanted), `${wanted}`);

  function delegate() {
    const agent = fakeClaude(box);
    agent.register('busy');
    agent.write(claude.prompt('go'), claude.call('a', 'Agent', {}));
    agent.writeSubagent(
      's',
      claude.prompt('help', undefined, { isSidechain: true }),
      claude.answer(undefined, { isSidechain: true }),
    );
    return agent;
  }

  it('opens its runs and loops whole, with their alerts, timelines and logs', async () => {
    box.configure({ warnRepeats: 2 });
    box.append('.allium-loop/goal.trace.jsonl', tick(1, 5), tick(2, 5), tick(1, 3));
    await old('status');
    const calls = `for (const id of 'abc') { emit('tool-start', { id, name: 'Read', input: 1 }); emit('tool-end', { id, output: 1 }); }`;
    const script = `console.log('said'); ${calls} emit('usage', { input: 7 }); emit('nonsense'); tool('sleep', '300'); stay();`;
    await old('run', '--detach', '--ttl=3s', '--idle-timeout=1s', '--', ...box.fake(script));
    const agent = delegate();
    await oldRun((run) => run.subagents[0]?.endedAt);
    signal(agent.pid, 'SIGKILL');
    await until(
      async () => (await old('status', '--json')).length === 1 && fs.readdirSync(join(box.state, 'live')).length === 0,
      'the runs to close',
    );
    const listed = await old('history', '--json');
    const before = await Promise.all(listed.map(({ id }) => old('show', id, '--json')));
    const kinds = before.flatMap(({ alerts }) => alerts.map(({ kind }) => kind));
    assert.ok(
      ['looping', 'not-converging'].every((kind) => kinds.includes(kind)),
      `${kinds}`,
    );

    const after = await Promise.all((await box.json('history')).map(({ id }) => box.json('show', id)));
    assert.equal(after.length, 3);
    for (const [index, run] of before.entries()) {
      // A loop has no process, and its forensics no longer speak of one.
      if (run.loop) run.end.forensics = run.end.forensics.split(' slept')[0];
      assert.deepEqual(asReleased(after[index], run), run);
    }
    assert.match(fs.readFileSync(after.find(({ log }) => log).log, 'utf8'), /said/);
  });

  it('lists, extends and ends on time a run that it started, and counts its tokens once', async () => {
    const script = `emit('turn-start'); emit('usage', { input: 5 }); mark('up'); await cue('more'); emit('usage', { input: 2 }); stay();`;
    const id = await old('run', '--detach', '--ttl=1m', '--', ...box.fake(script));
    const pid = await box.marked('up');
    delegate();
    const watched = await oldRun((run) => run.tokens.output === 100);
    const { controllerPid, deadline } = await oldRun((run) => run.tokens.input === 5);

    box.cue('more');
    await box.ok(['ttl', id, '+1m']);
    const extended = await box.when(id, (run) => run.tokens.input === 7);
    assert.deepEqual(
      [extended.controllerPid, Date.parse(extended.deadline) - Date.parse(deadline)],
      [controllerPid, 60_000],
    );
    const taken = await box.json('show', watched.id);
    assert.deepEqual(
      [taken.tokens, taken.state, taken.resume, taken.subagents],
      [watched.tokens, watched.state, watched.resume, watched.subagents],
    );
    assert.match((await box.cli(['limit', id, '--max-tokens=5'])).err, /held by Stallwatch 0.1/);

    await box.ok(['ttl', id, '1s']);
    const { end, ...run } = await box.ended(id);
    assert.deepEqual(
      [end.reason, isAlive(pid), Date.parse(end.at) - Date.parse(run.deadline) < 2000],
      ['ttl', false, true],
    );
  });
});
