import assert from 'node:assert/strict';
import { claudeTranscript } from '../../src/harnesses/claude/transcript.ts';
import { codexRollout } from '../../src/harnesses/codex/rollout.ts';
import { claude, codex, eventsOf, lines } from '../support/rows.mjs';
import { useSandbox } from '../support/sandbox.mjs';

function outputs(format, rows, path) {
  const usage = eventsOf(format, rows, path).filter(({ type }) => type === 'usage');
  return [...new Map(usage.map(({ id, tokens }, index) => [id ?? index, tokens.output])).values()];
}

describe('tokens that no message counts', () => {
  const box = useSandbox();
  const compaction = { type: 'system', subtype: 'compact_boundary' };
  const totals = (requests) => {
    const used = { inputTokens: 100, outputTokens: 50, cacheReadInputTokens: 300, cacheCreationInputTokens: 20 };
    return {
      type: 'cost-state',
      modelUsage: { m: Object.fromEntries(Object.entries(used).map(([key, n]) => [key, n * requests])) },
    };
  };

  it("counts an advisor's call once, however many rows repeat it", () => {
    const row = claude.answer(1);
    const iterations = [
      { type: 'message', output_tokens: 50 },
      { type: 'advisor_message', output_tokens: 7 },
    ];
    row.message.usage = { ...row.message.usage, iterations };
    assert.deepEqual(outputs(claudeTranscript, [row, row]), [50, 7]);
  });

  it('counts a compaction from the totals, which go on across a resume', () => {
    const rows = [claude.answer(1), totals(1), claude.answer(2), compaction, totals(4), totals(4)];
    assert.deepEqual(outputs(claudeTranscript, rows), [50, 50, 100]);
  });

  it("leaves a subagent's share of the totals to the subagent", () => {
    const rows = [claude.call('a', 'Agent', {}, 1), compaction, totals(4)];
    box.write('s/subagents/agent-a.jsonl', lines([claude.answer(2), claude.answer(3)]));
    assert.deepEqual(outputs(claudeTranscript, rows, box.write('s.jsonl', '')), [50, 50]);
    assert.deepEqual(outputs(claudeTranscript, rows), [50]);
  });

  it("counts a child thread's own turns, whether or not it inherits any", () => {
    const id = (time) => `01a2d7a${time}-0000-7000-8000-000000000001`;
    const meta = codex('session_meta', { id: id(5), source: { subagent: { thread_spawn: {} } } });
    const turn = (time, total) => [
      codex('event_msg', { type: 'task_started', turn_id: id(time) }),
      codex('event_msg', { type: 'token_count', info: { total_token_usage: { output_tokens: total } } }),
    ];
    assert.deepEqual(outputs(codexRollout, [meta, ...turn(1, 90), ...turn(6, 100)]), [10]);
    assert.deepEqual(outputs(codexRollout, [meta, ...turn(5, 100)]), [100]);
  });
});
