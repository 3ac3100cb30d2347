// Bundles dist/cli.js and the parts beside it, so that a process has one instance of each module that has state.
// esbuild's own splitting makes only ES modules, and splits at every `import()`, which a controller could not outlive.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { build } from 'esbuild';

/** A table of the modules that several bundles use: for each path, a function that gives its exports. */
const LENT = "globalThis[Symbol.for('stallwatch.modules')]";

/** It reads a part even after an upgrade has deleted the file. */
const LOADER = 'src/system/own-code.ts';

/** Packages that may be in several bundles, since they keep no state and nothing tells their copies' classes apart. */
const COPYABLE = ['zod', 'which', 'isexe', 'pretty-bytes', 'pretty-ms', 'parse-ms'];

const { resolve: locate } = createRequire(join(process.cwd(), 'package.json'));

/** `parts` gives each part's module by its name. */
export async function buildInParts(options, main, parts) {
  const bundle = (entry, more, ...plugins) =>
    build({ ...options, ...more, metafile: true, plugins: [leaveOutParts(parts, entry), ...plugins] });
  const modulesOf = async (entry) => inputsOf(await bundle(entry, { entryPoints: [entry], write: false }));

  const [inMain, ...inParts] = await Promise.all([main, ...Object.values(parts)].map(modulesOf));
  const entries = Object.values(parts).map((entry) => locate(entry));
  const isOurs = (path) => path.startsWith('src/') && !entries.includes(resolve(path));
  const shared = repeated([inMain, ...inParts])
    .filter(isOurs)
    .filter(mayHaveState);
  const lent = shared.filter((path) => inMain.includes(path));
  const borrow = borrowModules(await exportsOf(shared), lent);

  const table = lent.map((path) => `'${path}': () => require('./${path}')`);
  const stdin = { contents: `${LENT} = { ${table.join()} }; require('${main}');`, resolveDir: '.' };
  const results = await Promise.all([
    bundle(main, { stdin, outfile: 'dist/cli.js', banner: { js: '#!/usr/bin/env node' } }),
    ...Object.entries(parts).map(([name, entry]) =>
      bundle(entry, { entryPoints: [entry], outfile: `dist/${name}.cjs` }, borrow),
    ),
  ]);
  refuseCopiedPackages(results.map((result) => inputsOf(result).filter((path) => !entries.includes(resolve(path)))));
}

/**
 * A module of only functions, schemas and constants is copied, since lending it would keep in cli.js the exports that
 * only a part uses. Anything else at its top level is taken for state, as is a class, which `instanceof` may test.
 */
function mayHaveState(path) {
  const source = readFileSync(path, 'utf8');
  const isPlain = (line) =>
    /^(export )?const ([A-Z_\d]+\b|\w+Schema\b|\w+ = (async )?\()/.test(line) &&
    !/= (new |Symbol|\[\]|\{\})/.test(line);
  const declarations = source.match(/^(export )?(const|let|var|(abstract )?class) .*/gm) ?? [];
  return source.includes('__filename') || !declarations.every(isPlain);
}

/** Puts a call that loads its file in the place of every part but the one being built. */
function leaveOutParts(parts, own) {
  const others = Object.entries(parts).filter(([, entry]) => entry !== own);
  const load = (name) => `module.exports = require(${JSON.stringify(resolve(LOADER))}).loadPart('${name}.cjs')`;
  const stubs = new Map(others.map(([name, entry]) => [locate(entry), load(name)]));
  return {
    name: 'leave-out-parts',
    setup({ onLoad }) {
      onLoad({ filter: /./ }, ({ path }) => (stubs.has(path) ? { contents: stubs.get(path) } : null));
    },
  };
}

/** A part takes what cli.js has from there. Of a module that only parts have, the copy that is needed first serves all. */
function borrowModules(exported, lent) {
  const stubs = new Map(
    exported.map(({ path, names }) => {
      const fallback = lent.includes(path) ? '' : ` ??= () => require(${JSON.stringify(`${resolve(path)}?own`)})`;
      return [resolve(path), `export const { ${names.join()} } = (${LENT}['${path}']${fallback})();`];
    }),
  );
  return {
    name: 'borrow-modules',
    setup({ onLoad }) {
      onLoad({ filter: /\.ts$/ }, ({ path, suffix }) =>
        stubs.has(path) && !suffix ? { contents: stubs.get(path) } : null,
      );
    },
  };
}

async function exportsOf(entryPoints) {
  const { metafile } = await build({ entryPoints, format: 'esm', outdir: 'dist', write: false, metafile: true });
  return Object.values(metafile.outputs).map(({ entryPoint, exports }) => ({ path: entryPoint, names: exports }));
}

function refuseCopiedPackages(bundles) {
  const packageOf = (path) => /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? [];
  const copied = new Set(repeated(bundles).flatMap(packageOf));
  const refused = [...copied].filter((name) => !COPYABLE.includes(name));
  if (refused.length === 0) return;
  throw new Error(`Two bundles have ${refused.join(', ')}. Import each in one module, or add it to COPYABLE.`);
}

function inputsOf({ metafile }) {
  return Object.keys(metafile.inputs);
}

function repeated(lists) {
  return [...new Set(lists.flat())].filter((item) => lists.filter((list) => list.includes(item)).length > 1);
}
