// Each folder in test/fixtures named state-N is a state folder as format N wrote it. They are never regenerated.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { forensics, useSandbox } from '../support/sandbox.mjs';

describe('stored formats', () => {
  const box = useSandbox();

  it('opens a run of format 1, whole', async () => {
    fs.cpSync(new URL('../fixtures/state-1', import.meta.url), box.state, { recursive: true });
    const [listed] = await box.json('history');
    const run = await box.json('show', 'nightly');
    assert.deepEqual(
      [listed.id, run.end.reason, forensics(run).limit, run.tokens.output, run.finally.outcome, run.notes],
      [run.id, 'ttl', '3000', 50, 'succeeded', []],
    );
    assert.deepEqual(
      [run.alerts.map(({ kind }) => kind), run.report.tools.map(({ name }) => name)],
      [['deadline-near'], ['Bash']],
    );
    assert.ok(run.report.samples.length > 0);
  });
});
