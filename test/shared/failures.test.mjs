// Each real harness through the errors that end a turn. One that it retries for long must raise no false alarm meanwhile.
import assert from 'node:assert/strict';
import { standing, useSandbox } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';
import { startMock } from './real.mjs';

const ERRORS = {
  auth: 'error:401:authentication_error:invalid x-api-key',
  billing: 'error:400:invalid_request_error:Your credit balance is too low',
  'usage-limit': 'limit:3600',
  provider: 'error:500',
};
const ALL = Object.keys(ERRORS);
const NO_RETRIES = ['request', 'stream'].map((what) => `-c model_providers.mock.${what}_max_retries=0`).join(' ');
const HARNESSES = {
  claude: { errors: ALL, env: { CLAUDE_CODE_MAX_RETRIES: '0' } },
  codex: { errors: ALL, env: { FLAGS: NO_RETRIES } },
  copilot: { errors: ALL },
  gemini: { errors: ['auth', 'billing'], seenAs: { billing: 'request' } },
  opencode: { errors: ['auth', 'billing'] },
  opencode2: { errors: ['auth', 'billing', 'usage-limit'], env: { FLAGS: '--auto --standalone' } },
  pi: { errors: ALL, settings: ['../home/.pi/agent/settings.json', '{"retry":{"enabled":false}}'] },
};

describe('a real harness whose provider fails', () => {
  const box = useSandbox();

  for (const [harness, { errors, env, settings, seenAs }] of Object.entries(HARNESSES)) {
    for (const error of ALL) {
      const isRetried = !errors.includes(error);
      it(`${harness}: ${error}${isRetried ? ', while it retries' : ''}`, async () => {
        Object.assign(box.env, env);
        if (settings) box.write(...settings);
        // A harness that is gone at once can be missed, so it first does some work.
        const mock = await startMock(box, [
          harness === 'opencode2' ? 'call:shell:{"command":"sleep 1"}' : 'tool:sleep 1',
          ERRORS[error],
        ]);
        const running = mock.start(harness, []);
        if (isRetried) {
          await until(() => mock.requests().length >= 2);
          const waits = ({ state, tokens }) => ['model', 'retrying'].includes(state) && tokens.output > 0;
          const { failure, alerts } = await box.when('x', waits);
          return assert.deepEqual({ failure, alerts }, { failure: null, alerts: [] });
        }
        await new Promise((resolve) => running.once('exit', resolve));
        const run = await box.when('x', ({ end, failure }) => end && failure);
        assert.deepEqual([run.failure.kind, standing(run).includes('failed')], [seenAs?.[error] ?? error, true]);
        assert.doesNotMatch(JSON.stringify(run), /x-api-key|too low|mock 500/);
      });
    }
  }
});
