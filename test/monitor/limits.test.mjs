import assert from 'node:assert/strict';
import { recordsOf } from '../support/fake-claude.mjs';
import { claude } from '../support/rows.mjs';
import { client, startProvider } from '../support/provider.mjs';
import { forensics, isAlive, LINUX, standing, useSandbox } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';

(LINUX ? describe : describe.skip)('limits on live runs', () => {
  const box = useSandbox();
  const spans = ({ report }, wanted) => report.timeline.filter(({ kind }) => kind === wanted).map(({ name }) => name);
  async function finish(options, script) {
    const code = await box.start(['run', '--name', 'x', ...options, '--', ...box.fake(script)], { stdio: 'ignore' })
      .exited;
    return { code, ...(await box.json('show', 'x')) };
  }

  it('lets a quiet live child outlast --idle-timeout until the ceiling, and logs it', async () => {
    const run = await finish(
      ['--idle-timeout', '2s', '--live-ceiling', '4s'],
      `emit('tool-start', { id: 1, name: 'Bash' }); tool('sleep', '1000'); stay();`,
    );
    assert.deepEqual(
      [run.code, run.end.reason, forensics(run).inFlight, forensics(run).liveChildren],
      [124, 'idle', 'tool', '1'],
    );
    assert.ok(forensics(run).sinceProgress >= 4000, run.end.forensics);
    assert.deepEqual(spans(run, 'deferral'), ['--idle-timeout deferred by a running process (sleep)']);
  });

  it('is not deferred by a start record with no process, an idle server or heartbeats', async () => {
    const script = `spawn('sleep', ['1000']); emit('turn-start'); setInterval(() => emit('heartbeat'), 100);
      for (let beat = 0; beat < 15; beat++) { emit('progress'); await sleep(100); } emit('tool-start', { id: 1, name: 'Bash' });`;
    const run = await finish(['--idle-timeout', '2s'], script);
    assert.deepEqual([run.end.reason, run.end.turnOpen, spans(run, 'deferral')], ['idle', true, []]);
    assert.ok(forensics(run).lifeAheadOfProgress > 1000, run.end.forensics);
  });

  it('is not deferred by a server that started with the turn, nor by requests that come thick and fast', async () => {
    const scripts = [
      `spawn('sleep', ['1000']); emit('turn-start'); emit('tool-start', { id: 1, name: 'Bash' });`,
      `emit('turn-start'); setInterval(() => { emit('retry', { inMs: 0 }); emit('request-start'); }, 100);`,
    ];
    for (const script of scripts)
      assert.equal((await finish(['--idle-timeout', '2s', '--ttl', '30s'], script)).end.reason, 'idle');
  });

  it('takes output for progress in a program that reports nothing', async () => {
    const run = await finish(
      ['--idle-timeout', '2s'],
      `for (let line = 0; line < 30; line++) { console.log('working'); await sleep(100); } setInterval(() => fs.stat('.', () => {}), 200);`,
    );
    assert.ok(run.end.reason === 'idle' && forensics(run).runAge >= 4700, run.end.forensics);
  });

  it('is deferred by a stream that receives bytes, until it ends', async () => {
    const provider = await startProvider('ping');
    const finished = finish(['--idle-timeout', '2s'], `${client(provider.port)} await ask(); stay();`);
    await box.when('x', (run) => spans(run, 'deferral').join().includes('a stream that is receiving'));
    provider.released = true;
    const run = await finished;
    provider.close();
    assert.deepEqual([run.end.reason, provider.requests], ['idle', 1]);
  });

  it('ends a self-prompting harness by --exit-after-inactivity', async () => {
    const script = `emit('turn-start'); await sleep(3000); emit('turn-end'); setInterval(() => { emit('turn-start', { human: false }); emit('turn-end'); }, 200);`;
    const run = await finish(['--exit-after-inactivity', '2s'], script);
    assert.ok(run.end.reason === 'inactivity' && forensics(run).runAge >= 5000, run.end.forensics);
  });

  it('ends by inactivity a harness that only beats and spends', async () => {
    const script = `spawn('sleep', ['1000']); setInterval(() => { emit('heartbeat'); emit('usage', { output: 1 }); }, 100);`;
    assert.equal((await finish(['--exit-after-inactivity', '2s'], script)).end.reason, 'inactivity');
  });

  it('ends a turn that goes on too long, and a run that has spent its tokens', async () => {
    const busy = `emit('turn-start'); setInterval(() => { emit('progress'); emit('usage', { output: 100, cacheRead: 1e6 }); }, 100);`;
    assert.equal((await finish(['--max-turn-duration', '1s'], busy)).end.reason, 'turn');
    const spent = await finish(['--max-tokens', '1000'], busy);
    assert.ok(spent.code === 124 && spent.end.reason === 'tokens' && spent.tokens.output >= 1000);
  });

  it("stops only the call's own processes at --tool-timeout, and the run goes on", async () => {
    const script = `mark('older', tool('sleep', '1000').pid); await sleep(1000); emit('tool-start', { id: 1, name: 'Bash' });
      mark('server', spawn('sleep', ['1000']).pid); tool('sleep', '1000').on('exit', () => { emit('tool-end', { id: 1 }); mark('freed'); }); stay();`;
    const id = await box.detach(['--tool-timeout', '1s'], box.fake(script));
    await box.marked('freed');
    const run = await box.json('show', id);
    assert.deepEqual(
      [run.end, spans(run, 'tool-timeout'), isAlive(await box.marked('older')), isAlive(await box.marked('server'))],
      [null, ['--tool-timeout 1s stopped Bash'], true, true],
    );
  });

  it('alerts when the harness goes on waiting for a call whose processes were stopped', async () => {
    const id = await box.detach(
      ['--tool-timeout', '500ms'],
      box.fake(`emit('tool-start', { id: 1, name: 'Bash' }); tool('sleep', '1000'); stay();`),
    );
    await box.when(id, ({ alerts }) => /still waits on it/.test(alerts.at(-1)?.message));
  });

  it('only alerts when the calls overlap', async () => {
    const id = await box.detach(
      ['--tool-timeout', '1s'],
      box.fake(
        `for (const id of ['a', 'b']) { emit('tool-start', { id, name: 'Bash' }); mark(id, tool('sleep', '1000').pid); } stay();`,
      ),
    );
    await box.when(id, (run) => standing(run).includes('quiet-tool'));
    assert.ok(isAlive(await box.marked('a')) && isAlive(await box.marked('b')));
  });

  it('stops after the turn and its live work', async () => {
    const script = `emit('turn-start'); const child = tool('sleep', '1000'); await cue('answer'); emit('turn-end'); await cue('finish'); child.kill(); stay();`;
    const id = await box.detach([], box.fake(script));
    await box.when(id, ({ state }) => state === 'model');
    const stopping = box.cli(['stop', '--after-turn', id]);
    box.cue('answer');
    await box.when(id, (run) => !run.end && spans(run, 'deferral').length === 1);
    box.cue('finish');
    assert.equal((await stopping).code, 0);
    const { end } = await box.json('show', id);
    assert.deepEqual([end.reason, end.turnOpen], ['stopped', false]);
  });

  it('withdraws a stop after the turn, and tells whoever was waiting for it', async () => {
    const id = await box.detach([], box.fake(`emit('turn-start'); await cue('answer'); emit('turn-end'); stay();`));
    await box.when(id, ({ state }) => state === 'model');
    const stopping = box.cli(['stop', '--after-turn', id]);
    await box.when(id, (run) => run.stopAfterTurn);
    assert.match(await box.ok(['status']), /stops after this turn/);
    await box.ok(['stop', '--cancel', id]);
    assert.match((await stopping).err, /was cancelled/);
    box.cue('answer');
    await box.when(id, (run) => run.state === 'idle' && !run.stopAfterTurn);
    assert.match((await box.cli(['stop', '--cancel', id])).err, /No stop is pending/);
  });

  it('still leaves out a wait for the user after the monitor has been killed', async () => {
    await box.detach(['--name', 'x', '--max-turn-duration', '6s'], box.fake(`mark('up'); stay();`, 'claude'));
    const fake = recordsOf(box, await box.marked('up'));
    fake.write(claude.prompt('go'));
    fake.register('waiting');
    const { startedAt } = await box.when('x', ({ state }) => state === 'needs-you');
    await until(() => Date.now() > Date.parse(startedAt) + 7000);
    fake.register('busy');
    await box.when('x', ({ state }) => state === 'model');
    process.kill(await box.monitor(), 'SIGKILL');
    assert.ok(forensics(await box.ended('x')).runAge > 11_000);
  });

  it('keeps the times of undated events when the monitor is restarted', async () => {
    const id = await box.detach(
      [],
      box.fake(`emit('turn-start'); await cue('go'); setInterval(() => emit('heartbeat'), 50); mark('beating');`),
    );
    const { waitingOn } = await box.when(id, ({ state }) => state === 'model');
    box.cue('go');
    await box.marked('beating');
    process.kill(await box.monitor(), 'SIGTERM');
    assert.deepEqual((await box.json('show', id)).waitingOn, waitingOn);
  });

  it('says what cannot be measured, and acts on no guess', async () => {
    const { out, err } = await box.cli(['run', '--detach', '--exit-after-inactivity', '100ms', '--', 'sleep', '1000']);
    assert.match(err, /--exit-after-inactivity cannot be measured/);
    const id = out.trim();
    assert.match((await box.cli(['stop', '--after-turn', id])).err, /cannot be measured/);
    const garbled = await box.detach(
      ['--idle-timeout', '3s'],
      box.fake(`emit('turn-start'); for (const _ of 'abc') emit('who-knows'); stay();`),
    );
    const { startedAt } = await box.when(garbled, (run) => /--idle-timeout cannot be measured/.test(run.notes.join()));
    await until(() => Date.now() > Date.parse(startedAt) + 5000);
    assert.deepEqual(
      (await box.json('status')).map(({ end }) => end),
      [null, null],
    );
    await box.ok(['stop', garbled]);
    assert.equal(forensics(await box.json('show', garbled)).unreadable, '1');
  });
});
