import fc from 'fast-check';

/** Seeded, so that a failure repeats. FUZZ_RUNS and FUZZ_SEED search further. */
export function forAll(...generatorsAndCheck) {
  const options = { seed: Number(process.env.FUZZ_SEED ?? 2027), numRuns: Number(process.env.FUZZ_RUNS ?? 300) };
  const check = generatorsAndCheck.pop();
  const property = fc.property(...generatorsAndCheck, (...values) => void check(...values));
  fc.assert(property, options);
}

/** Texts made by cutting, repeating and splicing a real sample. */
export function mangled(sample) {
  const edit = fc.tuple(
    fc.nat(sample.length),
    fc.nat(12),
    fc.oneof(fc.string(), fc.constantFrom('\n', ' ', ')', '-1', '1e999')),
  );
  return fc
    .array(edit, { maxLength: 4 })
    .map((edits) => edits.reduce((text, [at, cut, put]) => text.slice(0, at) + put + text.slice(at + cut), sample));
}
