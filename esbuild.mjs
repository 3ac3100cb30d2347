import { build } from 'esbuild';

const common = { bundle: true, minify: true, logLevel: 'warning', legalComments: 'eof' };
// A dependency hands its own URL to `createRequire` as it loads, for an optional package that we never ask it for.
const define = { 'import.meta.url': '"file:///C:/stallwatch/cli.js"' };
const node = { ...common, platform: 'node', target: 'node20', mainFields: ['module', 'main'], define };

await Promise.all([
  build({ ...node, entryPoints: ['src/cli/main.ts'], outfile: 'dist/cli.js', banner: { js: '#!/usr/bin/env node' } }),
  build({ ...node, entryPoints: ['src/editor/extension.ts'], outfile: 'dist/extension.js', external: ['vscode'] }),
]);
