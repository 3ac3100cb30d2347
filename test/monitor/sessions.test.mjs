// Each moment of a session belongs to one run.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { fakeClaude } from '../support/fake-claude.mjs';
import { claude, lines } from '../support/rows.mjs';
import { CLI, isAlive, LINUX, signal, useSandbox } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';

describe('sessions', () => {
  const box = useSandbox();
  const turn = () => [claude.prompt('go'), claude.answer()];
  const outputs = (...ids) => Promise.all(ids.map(async (id) => (await box.json('show', id)).tokens.output));

  async function work(options, sessionId = 'first') {
    const agent = fakeClaude(box, options);
    agent.register('idle', { sessionId });
    await agent.is(() => true);
    agent.write(...turn());
    return { ...agent, id: (await agent.is((run) => run.tokens.output > 0)).id };
  }

  const closed = (id) =>
    until(async () => (await box.ok(['status'])) && box.read('../state/ended.jsonl').includes(id), 'its closing');

  async function restartMonitor() {
    const monitor = await box.monitor();
    signal(monitor, 'SIGKILL');
    await until(() => !isAlive(monitor), 'the monitor to go');
  }

  it('keeps the tokens of a session that was left, and resumes the latest, across a restart', async () => {
    const agent = await work();
    agent.register('idle', { sessionId: 'second' });
    agent.write(...turn(), ...turn());
    await agent.is((run) => run.tokens.output === 150);
    await restartMonitor();
    const run = await box.json('show', agent.id);
    assert.deepEqual([run.tokens.output, run.resume.at(-1), run.report.timeline.length], [150, 'second', 3]);
  });

  it('keeps the tokens of a transcript that was replaced, and mends an account that a crash emptied', async () => {
    const agent = await work();
    const { transcript } = await box.json('show', agent.id);
    fs.writeFileSync(transcript, lines([claude.prompt('anew', Date.now() + 1), claude.answer(Date.now() + 1)]));
    await agent.is((run) => run.tokens.output === 100);
    await restartMonitor();
    assert.deepEqual(await outputs(agent.id), [100]);

    const account = `${box.state}/runs/${agent.id}/seen.json`;
    signal(await box.monitor(), 'SIGSTOP');
    fs.writeFileSync(account, '');
    await restartMonitor();
    await agent.is((run) => run.tokens.output > 0 && run.notes.length === 0);
    assert.ok(fs.statSync(account).size > 0);
  });

  it('does not count again what a closed run spent in a session that an older process then takes up', async () => {
    const older = await work({}, 'own');
    const brief = await work({}, 'shared');
    signal(brief.pid, 'SIGKILL');
    await closed(brief.id);
    older.register('idle', { sessionId: 'shared' });
    older.write(...turn());
    await older.is((run) => run.resume.at(-1) === 'shared');
    assert.deepEqual(await outputs(older.id, brief.id), [100, 50]);
  });

  it('says that two processes in one session cannot be told apart, and counts its rows once', async () => {
    const first = await work();
    const second = await work({ args: ['--resume', 'first'] });
    assert.match((await first.is((run) => run.unreadable)).notes[0], /works in the same session/);
    await restartMonitor();
    assert.deepEqual(await outputs(first.id, second.id), [50, 50]);
    signal(second.pid, 'SIGKILL');
    await closed(second.id);
    first.write(...turn());
    await first.is((run) => !run.unreadable && run.tokens.output === 100);
  });

  (LINUX ? it : it.skip)(
    'gives back the disk of events that it has read, and loses nothing by that at a restart',
    async () => {
      const calls = (count) =>
        `for (let n = 0; n < ${count}; n++) { write('tool-start', { id: n, name: 'Read', input: n }); write('tool-end', { id: n, output: 'x'.repeat(1e5) }); write('usage', { input: 1 }); }`;
      const open = `const fd = fs.openSync(process.env.STALLWATCH_EVENTS, 'a'); const write = (type, more) => fs.writeSync(fd, JSON.stringify({ type, ...more }) + '\\n');`;
      const script = `${open} write('turn-start'); write('usage', { id: 'm', output: 5 }); write('tool-start', { id: 'long', name: 'Build' }); ${calls(300)} await cue('more'); write('usage', { id: 'm', output: 6 }); ${calls(5)} stay();`;
      const id = await box.detach([], box.fake(script));
      const { waitingOn } = await box.when(id, (run) => run.tokens.input === 300);
      await until(
        () => fs.statSync(`${box.state}/runs/${id}/events.jsonl`).blocks * 512 < 9 * 2 ** 20,
        'the file to shrink',
      );
      await restartMonitor();
      box.cue('more');
      const run = await box.when(id, (each) => each.tokens.input >= 305);
      const reads = run.report.tools.find(({ name }) => name === 'Read').calls;
      assert.deepEqual(
        [run.tokens.output, run.tokens.input, run.waitingOn, run.notes, reads],
        [6, 305, waitingOn, [], 305],
      );
    },
  );

  it('counts a closed inner run toward the outer limit after a restart', async () => {
    const spend = box.fake(`emit('turn-start'); emit('usage', { input: 600 }); emit('turn-end');`);
    const inner = (name) =>
      `await new Promise((done) => spawn(process.execPath, ${JSON.stringify([CLI, 'run', '--name', name, '--', ...spend])}).on('exit', done));`;
    const id = await box.detach(
      ['--max-tokens', '1000'],
      box.fake(`${inner('one')} await cue('again'); ${inner('two')} stay();`),
    );
    await until(() => box.read('../state/ended.jsonl'), 'the inner run to close');
    await restartMonitor();
    box.cue('again');
    assert.equal((await box.ended(id)).end.reason, 'tokens');
  });
});
