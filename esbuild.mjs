import { build } from 'esbuild';

const common = { bundle: true, minify: true, logLevel: 'warning', legalComments: 'eof' };
// A dependency hands its own URL to `createRequire` as it loads, for an optional package that we never ask it for.
const define = { 'import.meta.url': '"file:///C:/stallwatch/cli.js"' };
const node = { ...common, platform: 'node', target: 'node20', mainFields: ['module', 'main'], define };
const page = ['src/editor/report/page/main.ts', 'src/editor/report/page/report.css'];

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
  build({ ...node, entryPoints: ['src/cli/main.ts'], outfile: 'dist/cli.js', banner: { js: '#!/usr/bin/env node' } }),
  build({ ...node, entryPoints: ['src/editor/extension.ts'], outfile: 'dist/extension.js', plugins: [oneVscode] }),
  build({ ...common, target: 'es2023', entryPoints: page, entryNames: 'report', outdir: 'dist' }),
]);
