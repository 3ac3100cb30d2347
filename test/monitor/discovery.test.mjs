import assert from 'node:assert/strict';
import { fakeClaude } from '../support/fake-claude.mjs';
import { claude } from '../support/rows.mjs';
import { isAlive, LINUX, standing, useSandbox } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';
import { openWindow } from '../support/window.mjs';

const HOUR_AGO = Date.now() - 3.6e6;

(LINUX ? describe : describe.skip)('discovery', () => {
  const box = useSandbox();

  it('follows a session through a prompt for permission, a tool, Esc and /clear, into the history', async () => {
    const window = await openWindow(box);
    const fake = fakeClaude(box);
    fake.register('idle');
    const { id, origin, controllerPid } = await fake.is(({ state }) => state === 'idle');
    assert.deepEqual([origin, controllerPid], ['discovered', null]);
    fake.write(claude.prompt('go'), claude.call('a', 'Bash', {}));
    fake.register('waiting', { waitingFor: 'permission prompt' });
    await fake.is(({ state, waitingOn }) => state === 'needs-you' && /permission prompt/.test(waitingOn.what));
    fake.register('busy');
    await fake.is(({ waitingOn }) => waitingOn.what === 'tool Bash');
    fake.register('idle');
    await fake.is(({ state }) => state === 'idle');
    fake.register('busy', { sessionId: 'second' });
    fake.write(claude.prompt('again'), claude.answer());
    await fake.is(({ tokens, resume }) => tokens.output === 100 && resume.at(-1) === 'second');
    fake.child.kill();
    const run = await box.ended(id);
    assert.deepEqual(
      [run.end.reason, run.end.turnOpen, run.alerts, window.notices.map(({ kind }) => kind)],
      ['exited', false, [], ['needs-you']],
    );
  });

  it("counts neither the tokens nor the open turn of a resumed session's past", async () => {
    const fake = fakeClaude(box, { args: ['--resume', 'first'] });
    fake.write(claude.prompt('go', HOUR_AGO), claude.call('a', 'Bash', {}, HOUR_AGO));
    fake.register('idle');
    const run = await fake.is(({ transcript }) => transcript);
    assert.deepEqual([run.state, run.tokens.output, run.alerts], ['idle', 0, []]);
  });

  it('does not believe the registry of an earlier process with the same pid', async () => {
    const fake = fakeClaude(box);
    fake.write(claude.prompt('go'));
    fake.register('waiting', { procStart: '1' });
    const { state, transcript } = await fake.is(() => true);
    assert.deepEqual([state, transcript], ['idle', null]);
  });

  it('times a background subagent by its own transcript, and adds its tokens', async () => {
    const fake = fakeClaude(box);
    const began = Date.now() - 3000;
    const own = { isSidechain: true, attributionAgent: 'Explore' };
    const launched = { toolUseResult: { isAsync: true, agentId: 'b1' } };
    fake.write(
      claude.prompt('go', began),
      claude.call('a', 'Agent', {}, began),
      claude.result('a', '', began + 13, launched),
      claude.answer(began + 20),
    );
    fake.writeSubagent('b1', claude.prompt('look', began, own), claude.call('g', 'Grep', {}, began, own));
    fake.register('busy');
    const { id } = await fake.is(({ waitingOn }) => waitingOn?.what === 'background: Explore');
    fake.writeSubagent('b1', claude.result('g', '', began + 2400, own), claude.answer(began + 2500, own));
    fake.write(
      { type: 'queue-operation', content: '<task-notification><task-id>b1</task-id>' },
      ...Array(50).fill({ type: 'attachment' }),
    );
    const { report, tokens, notes } = await box.when(id, ({ state }) => state === 'idle');
    assert.deepEqual(
      [report.subagents.map(({ name, totalMs }) => [name, totalMs]), tokens.output, notes],
      [[['Explore', 2500]], 200, []],
    );
  });

  it('says "cannot read" of a format that has changed', async () => {
    const fake = fakeClaude(box);
    fake.write(claude.prompt('go'), ...Array(3).fill({ type: 'assistant', body: {} }));
    fake.register('busy');
    const run = await fake.is(({ unreadable }) => unreadable);
    assert.equal(run.state, 'running');
    assert.match(await box.ok(['status']), /cannot read/);
  });

  it('leaves no tool open behind a line that is too large', async () => {
    const fake = fakeClaude(box);
    fake.write(claude.prompt('go'), claude.call('a', 'Read', {}));
    fake.register('busy');
    await fake.is(({ state }) => state === 'tool');
    fake.writeRaw(`{"type":"user","text":"${'x'.repeat(129 * 2 ** 20)}"}\n`);
    assert.match((await fake.is(({ state }) => state === 'model')).notes[0], /1 line skipped.*longer than 128 MiB/);
  });

  it('alerts on a headless harness that does not exit, and on one that is stopped', async () => {
    box.configure({ warnNotExiting: '500ms' });
    const fake = fakeClaude(box, { args: ['-p', 'go'] });
    fake.write(claude.prompt('go'), claude.answer());
    fake.register('busy');
    await fake.is((run) => standing(run).join() === 'not-exiting');
    fake.child.kill('SIGSTOP');
    await fake.is((run) => standing(run).join() === 'suspended');
    assert.ok(isAlive(fake.pid));
  });

  it("ties a tool's daemon to its run by the harness's variable, and stops it as a leftover", async () => {
    const script = `spawn('sh', ['-c', 'sleep 1000 & echo $! > daemon.mark'], { detached: true, stdio: 'ignore', env: { ...process.env, CLAUDE_PID: process.pid } }); stay();`;
    const fake = fakeClaude(box, { script });
    const daemon = await box.marked('daemon');
    const { id } = await fake.is(({ processes }) => processes.some(({ pid }) => pid === daemon));
    fake.child.kill();
    await box.when(id, (run) => standing(run).includes('leftovers'));
    await box.ok(['stop', id]);
    assert.deepEqual([isAlive(daemon), (await box.json('show', id)).origin], [false, 'discovered']);
  });

  it('lists a harness once, however many wrappers it has, launched or not', async () => {
    const wrapped = box.fake(
      `if (!process.argv[2]) spawn(process.execPath, [process.argv[1], 'inner']); stay();`,
      'gemini',
    );
    const outside = box.spawn(wrapped);
    const id = await box.detach([], ['sh', '-c', '"$@"; exit', 'sh', ...wrapped]);
    await until(() => box.processes().filter(({ name }) => /node|MainThread/.test(name)).length >= 4);
    await box.when(id, ({ processes }) => processes.length === 3);
    const runs = await box.json('status');
    assert.deepEqual(
      runs.map((run) => [run.harness, run.id === id || run.pid === outside.pid]),
      [
        ['gemini', true],
        ['gemini', true],
      ],
    );
    assert.ok(runs.every((run) => run.unreadable && /ambiguous/.test(run.notes[0])));
  });

  it('makes one run of a launched shell loop, with the tokens of each harness that it starts', async () => {
    const script = `
      const { claude } = await import(${JSON.stringify(new URL('../support/rows.mjs', import.meta.url))});
      const root = process.env.HOME + '/.claude', project = root + '/projects/' + process.cwd().replace(/[^a-zA-Z0-9]/g, '-');
      for (const folder of [root + '/sessions', project]) fs.mkdirSync(folder, { recursive: true });
      fs.writeFileSync(project + '/s' + process.pid + '.jsonl', [claude.prompt('go'), claude.answer()].map((row) => JSON.stringify(row) + '\\n').join(''));
      fs.writeFileSync(root + '/sessions/' + process.pid + '.json', JSON.stringify({ sessionId: 's' + process.pid, status: 'busy' }));
      await cue(process.argv[2]);`;
    const id = await box.detach(
      [],
      ['sh', '-c', 'for round in 1 2 3; do "$@" $round; done', 'sh', ...box.fake(script, 'claude')],
    );
    for (const round of [1, 2, 3]) {
      await box.when(id, ({ tokens }) => tokens.output === 50 * round);
      box.cue(round);
    }
    await box.ended(id);
    assert.deepEqual(
      (await box.json('history')).map(({ harness, tokens }) => [harness, tokens.output]),
      [['claude', 150]],
    );
  });

  it('discovers nothing outside `discoverIn`', async () => {
    box.configure({ discoverIn: [box.home] });
    fakeClaude(box, { script: `mark('up'); stay();` });
    await box.marked('up');
    assert.deepEqual(await box.json('status'), []);
  });
});
