// `npm run build`: the CLI and its parts, the extension and the report's page, into dist/.
import { readdirSync, rmSync } from 'node:fs';
import { build } from 'esbuild';
import { buildInParts } from './build-in-parts.mjs';

/**
 * V8 reads through all of a script before it runs any, so a controller would pay in time and memory for code that it
 * never uses. Each of these modules becomes `dist/NAME.cjs`, which is read when the module is first imported.
 */
const PARTS = {
  readers: './src/cli/readers.ts',
  period: './src/cli/period.ts',
  hosts: './src/harnesses/hosts.ts',
  relay: './src/controller/relay.ts',
  'cross-spawn': 'cross-spawn',
};

const common = { bundle: true, minify: true, logLevel: 'warning', legalComments: 'eof' };
// A dependency hands its own URL to `createRequire` as it loads, for an optional package that we never ask it for.
const define = { 'import.meta.url': '"file:///C:/stallwatch/cli.js"' };
const node = { ...common, platform: 'node', target: 'node20', mainFields: ['module', 'main'], define };
const page = ['src/webview/main.ts', 'src/webview/report.css'];

/** Each file's `import * as vscode` would copy the whole API as the extension loads. Through this they share one copy. */
const oneVscode = {
  name: 'one-vscode',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^vscode$/ }, ({ path, namespace }) => ({
      path,
      namespace: 'host',
      external: namespace === 'host',
    }));
    onLoad({ filter: /./, namespace: 'host' }, () => ({ contents: "export * from 'vscode'" }));
  },
};

await Promise.all([
  buildInParts(node, './src/cli/main.ts', PARTS),
  build({ ...node, entryPoints: ['src/editor/extension.ts'], outfile: 'dist/extension.js', plugins: [oneVscode] }),
  build({ ...common, target: 'es2023', entryPoints: page, entryNames: 'report', outdir: 'dist' }),
]);

// Every .cjs file is packaged, so one from an earlier build must not stay.
for (const file of readdirSync('dist')) {
  if (file.endsWith('.cjs') && !(file.slice(0, -'.cjs'.length) in PARTS)) rmSync(`dist/${file}`);
}
