import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { DESCRIPTORS } from '../../src/harnesses/descriptors.ts';

const SRC = fileURLToPath(new URL('../../src', import.meta.url));

/** Lower case between spaces, so that a name is found in `isName` and `NAME_HOME` but not inside another word. */
const words = (text) => ` ${text.replace(/[^a-z\d]+/gi, ' ').toLowerCase()} `;
const splitCamelCase = (text) => text.replace(/([a-z\d])([A-Z])/g, '$1 $2');

function harnessesIn(text) {
  const line = text.replaceAll('Math.PI', '');
  const all = words(line) + words(splitCamelCase(line));
  return DESCRIPTORS.filter(({ name, title }) => all.includes(words(name)) || all.includes(words(title)));
}

describe("a harness's name", () => {
  it('is found however it is written', () => {
    for (const text of ['isCodex()', 'CODEX_HOME', "'codex'", '// OpenCode']) assert.equal(harnessesIn(text).length, 1);
    assert.deepEqual(harnessesIn('pid, pipe, codexes, Math.PI'), []);
  });

  it('is in no file of src/ outside harnesses/', () => {
    const files = readdirSync(SRC, { recursive: true }).filter(
      (path) => /\.\w+$/.test(path) && !path.startsWith(`harnesses${sep}`),
    );
    const found = files.flatMap((path) =>
      harnessesIn(`${path}\n${readFileSync(join(SRC, path), 'utf8')}`).map(({ name }) => `${path} names ${name}`),
    );
    assert.ok(files.length > 0);
    assert.deepEqual(found, []);
  });
});
