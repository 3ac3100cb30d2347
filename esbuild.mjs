import { build } from 'esbuild';

const common = { bundle: true, minify: true, logLevel: 'warning', legalComments: 'eof' };
const node = { ...common, platform: 'node', target: 'node20', mainFields: ['module', 'main'] };
const page = ['src/editor/report/page/main.ts', 'src/editor/report/page/report.css'];

await Promise.all([
  build({ ...node, entryPoints: ['src/cli/main.ts'], outfile: 'dist/cli.js', banner: { js: '#!/usr/bin/env node' } }),
  build({ ...node, entryPoints: ['src/editor/extension.ts'], outfile: 'dist/extension.js', external: ['vscode'] }),
  build({ ...common, target: 'es2023', entryPoints: page, entryNames: 'report', outdir: 'dist' }),
]);
