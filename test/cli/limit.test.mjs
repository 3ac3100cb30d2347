import assert from 'node:assert/strict';
import { fakeClaude } from '../support/fake-claude.mjs';
import { claude } from '../support/rows.mjs';
import { isAlive, useSandbox } from '../support/sandbox.mjs';

describe('limit', () => {
  const box = useSandbox();

  it('adopts a run, sets and removes its limits, and they act', async () => {
    const agent = fakeClaude(box);
    agent.register('busy');
    agent.write(claude.prompt('go'), claude.answer());
    const { id } = await agent.is((run) => run.tokens.output > 0);
    assert.match(
      await box.ok(['limit', id, '--max-tokens=300', '--idle-timeout=1h', '--ttl=2h']),
      /deadline in .*--idle-timeout 1h, --max-tokens 300\./,
    );
    await box.ok(['limit', id, '--idle-timeout=off', '--ttl=off']);
    const run = await box.json('show', id);
    assert.deepEqual([run.origin, run.limits, run.deadline], ['adopted', { maxTokens: 300 }, null]);
    agent.write(claude.prompt('again'), claude.answer());
    assert.deepEqual([(await box.ended(id)).end.reason, isAlive(agent.pid)], ['tokens', false]);
  });

  it('stops a run on an alert that the user has named', async () => {
    const agent = fakeClaude(box);
    agent.register('busy');
    agent.write(claude.prompt('go'), claude.answer());
    const { id } = await agent.is((run) => run.tokens.output > 0);
    assert.match(await box.ok(['limit', id, '--stop-on=looping,failed']), /has --stop-on looping,failed\./);
    agent.write(claude.prompt('again'), claude.answer(undefined, { isApiErrorMessage: true, apiErrorStatus: 401 }));
    const { end, failure } = await box.ended(id);
    assert.deepEqual([end.reason, end.alert, failure.kind, isAlive(agent.pid)], ['alert', 'failed', 'auth', false]);
  });

  it('refuses what could not work, and then adopts nothing', async () => {
    const { pid } = box.spawn(['sleep', '300']);
    for (const [options, error] of [
      [[], /Give a limit/],
      [['--max-tokens=lots'], /"lots" is not a count/],
      [['--chunk-timeout=5s'], /--chunk-timeout needs the relay/],
      [['--idle-timeout=2m', '--max-turn-duration=1m'], /--idle-timeout 2m could never fire/],
    ]) {
      const { code, err } = await box.cli(['limit', `pid:${pid}`, ...options]);
      assert.deepEqual([code, error.test(err)], [125, true], err);
    }
    assert.deepEqual(await box.json('status'), []);
  });
});
