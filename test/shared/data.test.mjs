// Other people's files and recordings of real harnesses, against their true answers. They are not part of this repository.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'node:path';
import { useSandbox } from '../support/sandbox.mjs';
import { SHARED } from './real.mjs';

const data = (...parts) => join(SHARED, 'data', ...parts);
const json = (...parts) => JSON.parse(fs.readFileSync(data(...parts), 'utf8'));

describe('shared data', () => {
  const box = useSandbox();
  const check = async (file) => JSON.parse((await box.cli(['check', '--json', file])).out)[0];

  for (const { file, threshold, stalled, flatTicks, sinceTick } of json('allium', 'trajectories', 'expected.json')) {
    it(`gives upstream's answer for ${file} at ${threshold}`, async () => {
      box.configure({ warnFlatTicks: threshold });
      const { convergence } = await check(data('allium', 'trajectories', file));
      assert.deepEqual(
        [convergence.stalled, convergence.flatTicks, convergence.sinceTick],
        [stalled, flatTicks, sinceTick],
      );
    });
  }

  it("reads upstream's entries whose meaning is plain, and its timings", async () => {
    const cases = json('allium', 'entries', 'validation-cases.json');
    const { problems } = await check(box.append('a.trace.jsonl', ...cases.map(({ entry }) => entry)));
    assert.deepEqual(
      problems.map(({ line }) => cases[line - 1].label),
      ['bad weed enum', 'tests missing failed', 'open_questions not object'],
    );
    assert.deepEqual(
      (await check(data('allium', 'timings', 'timings.jsonl'))).subagents.map(({ totalMs }) => totalMs),
      [1296, 241],
    );
  });

  // Where expected.json has no totals, they are read off the file's own usage fields.
  const NONE = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const UNLISTED = {
    // No row has usage.
    'claude/permission-prompt.jsonl': NONE,
    // Its two replies are the harness's own error messages, with a usage of 0.
    'claude/turn-error.jsonl': NONE,
    // In each, all rows but one are trimmed to 0. Codex's 16,341 of input include the cached.
    'claude/record-catalogue.jsonl': { ...NONE, input: 10, output: 5 },
    'codex/record-catalogue.jsonl': { ...NONE, input: 16_341 - 3584, output: 81, cacheRead: 3584 },
  };
  for (const { file, tokens = UNLISTED[file] } of json('public', 'expected.json')) {
    it(`counts ${file}, and raises nothing but a true failure`, async () => {
      assert.ok(tokens, `${file} has no expected tokens`);
      const result = await check(data('public', file));
      assert.deepEqual(
        [result.format, result.alerts.map(({ kind }) => kind), result.skippedLines, result.tokens],
        [file.split('/')[0], file.includes('turn-error') ? ['failed'] : [], 0, tokens],
      );
    });
  }

  // How each recording stands at its end, by scenario, with the exceptions by harness.
  const STATES = {
    model: ['silent', 'nobyte', 'wedge-TERM', 'codex Lnobyte', 'claude-code sig-TERM', 'gemini-cli sig-INT'],
    failed: ['claude-code err400', 'codex err', 'codex err400', 'opencode err400'],
    tool: ['sig-KILL', 'gemini-cli sig-TERM', 'opencode sig-TERM', 'opencode sig-INT'],
  };
  const TEN_MINUTES_WITHOUT_PROGRESS = ['Lping', 'Lfallback'];
  // The mock counts 50 output tokens for a whole reply, and 1 as an Anthropic stream opens. mock.jsonl lists its
  // replies. The exceptions are by harness, or by file.
  const OUTPUT = {
    ...{ basic: 100, tool: 100, 'tui-bg': 150, ping: 50, pingpartial: 50, Lping: 50 },
    ...{ silent: 0, nobyte: 0, err400: 0, 'cut-fin': 0, 'wedge-TERM': 0 },
    // The retry is answered, unless Codex made none in time, or gave up.
    ...{ Lnobyte: 50, Lfallback: 50, 'cut-rst': 50, err: 50, 'codex Lnobyte': 0, 'codex err': 0 },
    // After the cut, two replies or one. Claude Code also keeps the one that was cut.
    ...{ 'cut-tool': 100, 'codex cut-tool': 50, 'claude-code cut-tool': 51 },
    // One reply, whose tool is running. opencode writes usage only after the tool.
    ...{ 'sig-INT': 50, 'sig-TERM': 50, 'sig-KILL': 50 },
    ...{ 'opencode sig-INT': 0, 'opencode sig-TERM': 0, 'opencode sig-KILL': 0 },
    // Whole replies, and an interrupted stream. The second transcript begins at /clear.
    ...{ 'wedge-INT': 1, stdin: 101, tui: 151, 'tui/transcript2.jsonl': 0 },
    // Five replies, two of them to the subagent.
    ...{ agent: 150, 'agent/subagent.jsonl': 100 },
  };
  for (const harness of fs.readdirSync(data('recordings'))) {
    for (const path of fs
      .readdirSync(data('recordings', harness), { recursive: true })
      .filter((name) => /(transcript2?|subagent|db-rows)\.jsonl$/.test(name))) {
      it(`replays ${harness}/${path}`, async () => {
        const [scenario] = path.split('/');
        const state = Object.keys(STATES).find((each) =>
          STATES[each].some((name) => name === scenario || name === `${harness} ${scenario}`),
        );
        const output = OUTPUT[path] ?? OUTPUT[`${harness} ${scenario}`] ?? OUTPUT[scenario];
        assert.notEqual(output, undefined, `${harness}/${path} has no expected output`);
        const result = await check(data('recordings', harness, path));
        assert.deepEqual(
          [
            result.state,
            result.alerts.map(({ kind, until }) => [kind, until !== null]),
            result.skippedLines,
            result.tokens.output,
          ],
          [
            state ?? 'idle',
            TEN_MINUTES_WITHOUT_PROGRESS.includes(scenario)
              ? [['no-progress', true]]
              : state === 'failed'
                ? [['failed', false]]
                : [],
            0,
            output,
          ],
        );
      });
    }
  }
});
