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
    it(`counts ${file}, and raises nothing`, async () => {
      const [{ format, alerts, skippedLines, tokens }] = await box.json('check', data(file));
      assert.deepEqual([format, alerts, skippedLines, tokens.output], [file.split('/')[0], [], 0, outputTokens]);
    });
  }
});
