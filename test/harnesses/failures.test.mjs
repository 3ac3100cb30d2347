import assert from 'node:assert/strict';
import { failureOf } from '../../src/harnesses/failures.ts';
import { endByError } from '../../src/harnesses/opencode/errors.ts';
import { claude } from '../support/rows.mjs';
import { useSandbox } from '../support/sandbox.mjs';

describe("a provider's error", () => {
  const box = useSandbox();
  const check = async (...rows) =>
    JSON.parse(
      (await box.cli(['check', '--json', box.write('a.jsonl', rows.map((row) => JSON.stringify(row)).join('\n'))])).out,
    )[0];

  for (const [said, kind, status] of [
    ['unexpected status 401 Unauthorized', 'auth', 401],
    ['[API Error: {"error":{"code":400,"message":"API key not valid."}}]', 'auth', 400],
    ['429 {"error":{"type":"insufficient_quota"}}', 'billing', 429],
    ['You’ve hit your usage limit. Purchase more credits', 'usage-limit', null],
    ['API Error: 429 Server is temporarily limiting requests (not your usage limit)', 'rate-limit', 429],
    [{ response_too_many_failed_attempts: { http_status_code: 503 } }, 'provider', 503],
    ['Could not connect to http://127.0.0.1:443/v1', 'network', null],
    ['Prompt is too long: 401,500 tokens', 'request', null],
    [undefined, 'other', null],
  ]) {
    it(`is ${kind} for ${JSON.stringify(said)}`, () => {
      assert.deepEqual(failureOf(1, said), { type: 'failure', kind, status, resetsAt: null, at: 1 });
    });
  }

  it('is not an interruption', () => {
    assert.equal(endByError({ name: 'MessageAbortedError', data: {} }, 1).type, 'turn-end');
  });

  it('is replayed with its reset and without its text, until a turn mends it', async () => {
    const limit = {
      isApiErrorMessage: true,
      apiErrorStatus: 429,
      apiError: 'usage_limit_reached',
      quotaLimits: { resetsAt: 3600 },
    };
    const rows = [claude.prompt('go', 1000), claude.answer(2000, limit)];
    const failed = await check(...rows);
    assert.deepEqual(
      [failed.state, failed.failure],
      ['failed', { kind: 'usage-limit', status: 429, resetsAt: '1970-01-01T01:00:00.000Z' }],
    );
    assert.match(failed.alerts[0].message, /^usage limit, resets at \d\d:\d\d/);
    const mended = await check(...rows, claude.prompt('again', 3000), claude.answer(4000));
    assert.deepEqual([mended.state, mended.failure, mended.alerts[0].until !== null], ['idle', null, true]);
  });

  it('is an event, whose kind is one of ours whatever was written', async () => {
    const turn = (...rows) => [{ type: 'turn-start' }, ...rows, { type: 'request-end' }, { type: 'turn-end' }];
    assert.equal((await check(...turn({ type: 'failure', kind: 'Usage_Limit' }))).failure.kind, 'usage-limit');
    assert.equal((await check(...turn({ type: 'failure', kind: 'sk-secret', status: '401' }))).failure.kind, 'auth');
    assert.equal(
      (await check(...turn({ type: 'failure' }), { type: 'turn-start' }, { type: 'turn-end' })).failure,
      null,
    );
  });
});
