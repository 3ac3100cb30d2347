import { deflateSync } from 'node:zlib';
import { build } from 'esbuild';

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

/**
 * V8 reads through all of a script before it runs any, and a controller's start and memory would pay for the monitor's
 * code and the relay's. These imports are bundled apart and kept compressed, to be compiled when they are first used.
 */
const DEFERRED = /^(\.\/(readers|relay)|chokidar|tinyglobby|cross-spawn)$/;
const deferred = (own) => ({
  name: 'deferred',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: DEFERRED }, ({ path, resolveDir }) =>
      path === own ? null : { path, namespace: 'deferred', pluginData: resolveDir },
    );
    onLoad({ filter: /./, namespace: 'deferred' }, async ({ path, pluginData: resolveDir }) => {
      const stdin = { contents: `module.exports = require('${path}')`, resolveDir };
      const { outputFiles } = await build({ ...node, stdin, write: false, plugins: [deferred(path)] });
      const packed = deflateSync(outputFiles[0].contents, { level: 9 }).toString('base64');
      const text = `require('node:zlib').inflateSync(Buffer.from('${packed}', 'base64')).toString()`;
      return { contents: `new Function('module', 'require', '__filename', ${text})(module, require, __filename)` };
    });
  },
});
const cli = { entryPoints: ['src/cli/main.ts'], banner: { js: '#!/usr/bin/env node' }, plugins: [deferred()] };

await Promise.all([
  build({ ...node, ...cli, outfile: 'dist/cli.js' }),
  build({ ...node, entryPoints: ['src/editor/extension.ts'], outfile: 'dist/extension.js', plugins: [oneVscode] }),
  build({ ...common, target: 'es2023', entryPoints: page, entryNames: 'report', outdir: 'dist' }),
]);
