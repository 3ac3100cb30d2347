// Other people's transcripts of earlier versions, against their totals. They are not part of this repository.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'node:path';
import { useSandbox } from '../support/sandbox.mjs';
import { SHARED } from './real.mjs';

const data = (name) => join(SHARED, 'data', 'more', name);

describe('more shared data', () => {
  const box = useSandbox();

  for (const { file, outputTokens } of JSON.parse(fs.readFileSync(data('expected.json'), 'utf8'))) {
    it(`counts ${file}, and raises nothing but a true failure`, async () => {
      const [{ format, alerts, skippedLines, tokens }] = JSON.parse(
        (await box.cli(['check', '--json', data(file)])).out,
      );
      assert.deepEqual(
        [format, alerts.map(({ kind }) => kind), skippedLines, tokens.output],
        [file.split('/')[0], file.includes('turn-error') ? ['failed'] : [], 0, outputTokens],
      );
    });
  }
});
