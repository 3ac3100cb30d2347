import assert from 'node:assert/strict';
import fs from 'node:fs';
import fc from 'fast-check';
import { JsonLines, LONGEST_LINE, Tail } from '../../src/system/json-lines.ts';
import { forAll } from '../support/property.mjs';
import { useSandbox } from '../support/sandbox.mjs';

function collector() {
  const got = [];
  return {
    got,
    row: (value) => got.push(value),
    skipped: ({ line }) => got.push(`bad ${line}`),
    restart: () => got.push('restart'),
  };
}

describe('lines of JSON', () => {
  const box = useSandbox();

  it('gives the same rows however the bytes are cut and the lines end', () => {
    const rows = fc.array(fc.record({ text: fc.string({ unit: 'grapheme' }) }, { noNullPrototype: true }));
    const ending = fc.constantFrom('\n', '\r\n', '\n\n', ' \r\n\r\n', '\n\ufeff');
    forAll(rows, ending, fc.integer({ min: 1, max: 20 }), (wanted, end, size) => {
      const sink = collector();
      const lines = new JsonLines(sink);
      const bytes = Buffer.from(`\ufeff${wanted.map((row) => JSON.stringify(row)).join(end)}`);
      for (let at = 0; at < bytes.length; at += size) {
        lines.push(bytes.subarray(at, at + size));
        lines.settle();
      }
      lines.end();
      assert.deepEqual(sink.got, wanted);
    });
  });

  it('skips a line over the limit and a bad one, and reads on', () => {
    const sink = collector();
    const lines = new JsonLines(sink);
    const chunk = Buffer.alloc(2 ** 20, 'x');
    for (let sent = 0; sent <= LONGEST_LINE; sent += chunk.length) lines.push(chunk);
    lines.push(Buffer.from('\n{"a":\n{"a":1}{"a":2}\n{"a":3},\n{"a":4,}\n'));
    assert.deepEqual(sink.got, ['bad 1', 'bad 2', { a: 1 }, { a: 2 }, { a: 3 }, { a: 4 }]);
  });

  it('follows a file that appears, grows, is truncated, is replaced and is deleted', () => {
    const sink = collector();
    const path = box.path('rows.jsonl');
    const tail = new Tail(path, sink);
    const after = (change) => (change(), tail.poll(), sink.got.splice(0));
    assert.deepEqual(
      after(() => undefined),
      [],
    );
    assert.deepEqual(
      after(() => fs.writeFileSync(path, '{"a":1}\n{"a"')),
      [{ a: 1 }],
    );
    assert.deepEqual(
      after(() => fs.appendFileSync(path, ':2}')),
      [{ a: 2 }],
    );
    assert.deepEqual(
      after(() => box.write('rows.jsonl', '{"a":1}\n{"a":2}\n{"a":3}\n')),
      [{ a: 3 }],
    );
    assert.deepEqual(
      after(() => fs.writeFileSync(path, '{"b":1}\n')),
      ['restart', { b: 1 }],
    );
    assert.deepEqual(
      after(() => box.write('rows.jsonl', '{"c":1}\n{"c":2}\n')),
      ['restart', { c: 1 }, { c: 2 }],
    );
    assert.deepEqual([after(() => fs.rmSync(path)), tail.modifiedAt], [[], null]);
  });
});
