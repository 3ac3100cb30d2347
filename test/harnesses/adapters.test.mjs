import assert from 'node:assert/strict';
import fs from 'node:fs';
import fc from 'fast-check';
import { addThread, applyEvent, newActivity } from '../../src/core/activity/activity.ts';
import { parseSettings } from '../../src/core/model/settings.ts';
import { claudeTranscript } from '../../src/harnesses/claude/transcript.ts';
import { FORMATS } from '../../src/harnesses/adapters.ts';
import { recognise } from '../../src/harnesses/recognise.ts';
import { checkFile } from '../../src/cli/replay.ts';
import { forAll } from '../support/property.mjs';
import { claude, eventsOf, lines } from '../support/rows.mjs';
import { useSandbox } from '../support/sandbox.mjs';

const { settings } = parseSettings({});
const T = Date.UTC(2027, 0, 2);
const MINUTE = 60_000;
const fixture = (name) =>
  fs
    .readFileSync(new URL(`../fixtures/${name}.jsonl`, import.meta.url), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
const kinds = ({ alerts }) => alerts.map(({ kind, until }) => (until ? `cleared ${kind}` : kind));

describe('adapters', () => {
  const box = useSandbox();
  const check = (rows) => checkFile(box.write('rows.jsonl', lines(rows)), settings);

  for (const [format, cacheWrite] of [
    ['claude', 40],
    ['codex', 0],
    ['copilot', 40],
    ['gemini', 0],
    ['opencode', 40],
    ['pi', 40],
  ]) {
    it(`reads a recorded turn of ${format}`, () => {
      const { file, ...result } = check(fixture(format));
      const tokens = { input: 200, output: 100, cacheRead: 600, cacheWrite };
      assert.deepEqual(
        result,
        { format, tokens, state: 'idle', alerts: [], failure: null, skippedLines: 0, problems: [] },
        file,
      );
    });
  }

  it("ends Claude Code's turn at Esc and at a command's output, and opens none for its own rows", () => {
    const working = [claude.prompt('go', T), claude.call('a', 'Bash', {}, T)];
    assert.equal(check(working).state, 'tool');
    assert.equal(
      check([...working, claude.prompt([{ type: 'text', text: '[Request interrupted by user]' }], T)]).state,
      'idle',
    );
    const cleared = [
      claude.prompt('caveat', T, { isMeta: true }),
      claude.prompt('<command-name>/clear</command-name>', T),
    ];
    assert.equal(check(cleared).state, 'idle');
    assert.equal(check([claude.prompt('go', T), claude.prompt('<local-command-stdout>', T)]).state, 'idle');
    assert.equal(check([claude.prompt('go', T), claude.call('q', 'AskUserQuestion', {}, T)]).state, 'needs-you');
  });

  it("takes a task's notification for news, and for no person's prompt", () => {
    const round = (index, prompt) => [
      claude.prompt(prompt, T),
      claude.call(`${index}`, 'Bash', { command: 'make' }, T),
      claude.result(`${index}`, 'error', T),
    ];
    const rounds = (prompt) => [0, 1, 2, 3, 4].flatMap((index) => round(index, prompt));
    assert.deepEqual([kinds(check(rounds('again'))), kinds(check(rounds('<task-notification>')))], [[], []]);
    const [{ human, news }] = eventsOf(claudeTranscript, [claude.prompt('<task-notification>', T)]);
    assert.deepEqual({ human, news }, { human: false, news: true });
  });

  it("raises nothing for a gap that ends in a person's prompt, and clears one that ends in an answer", () => {
    const later = T + 60 * MINUTE;
    assert.deepEqual(
      kinds(check([claude.prompt('go', T), claude.answer(later), claude.prompt('again', later + 100)])),
      [],
    );
    assert.deepEqual(kinds(check([claude.prompt('go', T), claude.answer(later)])), ['cleared no-progress']);
    assert.deepEqual(
      kinds(check([claude.prompt('go', T), claude.call('a', 'Bash', {}, T), claude.result('a', '', later)])),
      [],
    );
  });

  it("leaves out of a Codex fork the tokens that it replays of its parent's", () => {
    const row = (type, payload) => ({ timestamp: new Date(T).toISOString(), type, payload });
    const turn = (turn_id, total) => [
      row('event_msg', { type: 'task_started', turn_id }),
      ...Array(2).fill(
        row('event_msg', {
          type: 'token_count',
          info: { total_token_usage: { input_tokens: total, cached_input_tokens: total / 10 } },
        }),
      ),
      row('event_msg', { type: 'task_complete' }),
    ];
    const fork = row('session_meta', { id: '019e5615-9632-7740', forked_from_id: 'parent' });
    const { tokens } = check([
      fork,
      row('session_meta', { id: 'parent' }),
      ...turn('019e5615-6261-7712', 1000),
      ...turn('019e5615-b2e2-72c1', 1300),
    ]);
    assert.deepEqual([tokens.input, tokens.cacheRead], [270, 30]);
  });

  it("takes a harness's own way of polling for no loop", () => {
    const polls = (name) =>
      [1, 2, 3, 4, 5].flatMap((id) => [
        claude.call(`${id}`, name, { task_id: 'b' }, T),
        claude.result(`${id}`, 'running', T),
      ]);
    assert.deepEqual([kinds(check(polls('TaskOutput'))), kinds(check(polls('Read')))], [[], ['looping']]);
    const row = (payload) => ({ timestamp: new Date(T).toISOString(), type: 'response_item', payload });
    const writes = (chars) =>
      [1, 2, 3, 4, 5].flatMap((id) => [
        row({ type: 'function_call', call_id: `${id}`, name: 'write_stdin', arguments: JSON.stringify({ chars }) }),
        row({ type: 'function_call_output', call_id: `${id}`, output: '' }),
      ]);
    assert.deepEqual([kinds(check(writes(''))), kinds(check(writes('y')))], [[], ['looping']]);
  });

  describe('of Copilot CLI', () => {
    const row = (type, data = {}, agentId) => ({ type, data, agentId, timestamp: new Date(T).toISOString() });
    const call = (toolCallId, toolName) => row('tool.execution_start', { toolCallId, toolName });
    const done = (toolCallId) => row('tool.execution_complete', { toolCallId });
    const stateOf = (...rows) => check([row('user.message'), ...rows]).state;

    it('needs you until the question is answered, whatever else goes on', () => {
      const asked = [call('a', 'ask_user'), call('b', 'bash'), done('b')];
      assert.deepEqual([stateOf(...asked), stateOf(...asked, done('a'))], ['needs-you', 'model']);
    });

    it('needs you for an approval that is written ahead of its call', () => {
      const late = [row('assistant.turn_start'), row('assistant.message', { toolRequests: [{}] }), call('a', 'bash')];
      assert.equal(stateOf(row('permission.requested', { requestId: 'r' }), ...late), 'needs-you');
    });

    it('ends at Esc a subagent that is waited for, and not one in the background', () => {
      const started = [call('a', 'task'), row('subagent.started', { toolCallId: 'a' }, 'agent')];
      assert.deepEqual(
        [stateOf(...started, row('abort')), stateOf(...started, done('a'), row('abort'))],
        ['idle', 'background'],
      );
    });

    it("takes an older version's input from its totals, whether or not they start again at a resume", () => {
      const run = (inputTokens, outputTokens) => [
        row('assistant.message', { model: 'm', outputTokens: 5 }),
        row('session.shutdown', { modelMetrics: { m: { usage: { inputTokens, outputTokens } } } }),
      ];
      for (const second of [run(300, 10), run(200, 5)]) {
        const { input, output } = check([...run(100, 5), ...second]).tokens;
        assert.deepEqual([input, output], [300, 10]);
      }
    });
  });

  it("ends pi's turn at an error, unless it takes the error back to try again", () => {
    const row = (id, message) => ({ type: 'message', id, timestamp: new Date(T).toISOString(), message });
    const failed = [row('a', { role: 'user' }), row('b', { role: 'assistant', content: [], stopReason: 'error' })];
    const takenBack = { type: 'context_edit', targetId: 'b', replacement: null };
    assert.deepEqual([check(failed).state, check([...failed, takenBack]).state], ['failed', 'model']);
  });

  it('reads events however they are spelt, and names a bad one', () => {
    const result = check([
      { Type: 'TURN_START', at: '2027-01-02 00:00:00Z' },
      { type: 'usage', id: 7, input: '5', cache_read: 2, at: T / 1000 },
      { type: 'usage', id: '7', Input: 6 },
      { type: 'heartbeat', at: '01/02/2027' },
      { type: 'finished' },
      { type: 'usage', input: -1 },
      { type: 'heartbeat', at: `${T + 10 * MINUTE}` },
    ]);
    assert.deepEqual([result.tokens.input, result.tokens.cacheRead, kinds(result)], [6, 0, ['no-progress']]);
    assert.deepEqual(
      result.problems.map(({ line, cause }) => `${line} ${cause}`),
      [
        '4 its "at" is missing or not as expected',
        '5 its "type", "finished", is not an event',
        '6 its "input" is missing or not as expected',
      ],
    );
  });

  it('leaves no turn open behind a request made between turns', () => {
    assert.equal(
      check(['turn-start', 'turn-end', 'request-start', 'request-end'].map((type) => ({ type }))).state,
      'idle',
    );
  });

  it('survives any change to any field of a real row', () => {
    const samples = {
      events: [
        { type: 'tool-start', id: 'a', input: {} },
        { type: 'tool-end', id: 'a', error: true, at: T },
        { type: 'usage', input: 1 },
      ],
    };
    const replace = (value, path, put) => {
      const keys = value && typeof value === 'object' ? Object.keys(value) : [];
      if (path.length === 0 || keys.length === 0) return put;
      const key = keys[path[0] % keys.length];
      return Object.assign(Array.isArray(value) ? [...value] : { ...value }, {
        [key]: replace(value[key], path.slice(1), put),
      });
    };
    const junk = fc.oneof(
      fc.jsonValue({ maxDepth: 2 }),
      fc.constantFrom({ toString: 1 }, 1e300, -1, '+275760-09-14T00:00:00Z'),
    );
    const edits = fc.array(fc.tuple(fc.nat(), fc.array(fc.nat(), { maxLength: 5 }), junk), { maxLength: 6 });
    for (const format of FORMATS) {
      const sample = samples[format.name] ?? fixture(format.name);
      forAll(edits, (changes) => {
        const rows = [...sample];
        for (const [index, path, put] of changes)
          rows[index % rows.length] = replace(rows[index % rows.length], path, put);
        const activity = newActivity(T);
        const thread = addThread(activity);
        const emit = (event) => {
          assert.doesNotThrow(() => new Date(event.at).toISOString());
          applyEvent(activity, thread, event);
        };
        const reader = format.createReader('none.jsonl');
        for (const row of rows) reader.read(row, emit, T);
        reader.flush?.(emit);
        assert.ok(Object.values(activity.tokens).every((count) => Number.isFinite(count) && count >= 0));
      });
    }
  });
});

describe('recognising a harness', () => {
  const nameOf = (line) => recognise(line.split(' '))?.harness.name ?? null;

  it('knows each through its wrappers', () => {
    const commands = {
      'claude -p x': 'claude',
      'node /usr/lib/node_modules/@anthropic-ai/claude-code/cli.js': 'claude',
      'node /usr/lib/node_modules/@openai/codex/bin/codex.js exec': 'codex',
      'node --max-old-space-size=9 /usr/bin/gemini': 'gemini',
      'node /usr/bin/copilot -p x': 'copilot',
      '/opt/opencode.exe run': 'opencode',
      'node /lib/@earendil-works/pi-coding-agent/dist/bundle/cli.js': 'pi',
      pi: 'pi',
      'buzz-acp --key x': 'buzz-acp',
    };
    assert.deepEqual(Object.keys(commands).map(nameOf), Object.values(commands));
  });

  it('is not fooled by a mention, a look-alike or a chore', () => {
    for (const line of [
      'vim claude',
      'sh -c claude',
      'node -e codex',
      'node /home/u/gemini/index.js',
      'claude-monitor',
      'claude --version',
      'codex login',
      'pi 1000',
      'copilot svc deploy',
    ]) {
      assert.equal(nameOf(line), null, line);
    }
  });
});
