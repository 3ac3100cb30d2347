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

  for (const { file, tokens } of json('public', 'expected.json')) {
    it(`counts ${file}, and raises nothing`, async () => {
      const result = await check(data('public', file));
      assert.deepEqual(
        [result.format, result.alerts, result.skippedLines, result.tokens],
        [file.split('/')[0], [], 0, tokens ?? result.tokens],
      );
    });
  }

  // How each recording stands at its end, by scenario, with the exceptions by harness.
  const STATES = {
    model: ['silent', 'nobyte', 'wedge-TERM', 'codex Lnobyte', 'claude-code sig-TERM', 'gemini-cli sig-INT'],
    tool: ['sig-KILL', 'gemini-cli sig-TERM', 'opencode sig-TERM', 'opencode sig-INT'],
  };
  const TEN_MINUTES_WITHOUT_PROGRESS = ['Lping', 'Lfallback'];
  const OUTPUT = { basic: 100, tool: 100, ping: 50, 'cut-rst': 50, silent: 0, nobyte: 0, err400: 0 };
  for (const harness of fs.readdirSync(data('recordings'))) {
    for (const path of fs
      .readdirSync(data('recordings', harness), { recursive: true })
      .filter((name) => /(transcript2?|subagent|db-rows)\.jsonl$/.test(name))) {
      it(`replays ${harness}/${path}`, async () => {
        const [scenario] = path.split('/');
        const state = Object.keys(STATES).find((each) =>
          STATES[each].some((name) => name === scenario || name === `${harness} ${scenario}`),
        );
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
            TEN_MINUTES_WITHOUT_PROGRESS.includes(scenario) ? [['no-progress', true]] : [],
            0,
            OUTPUT[scenario] ?? result.tokens.output,
          ],
        );
      });
    }
  }
});
