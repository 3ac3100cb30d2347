import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import { createNodeResolver, importX } from 'eslint-plugin-import-x';
import globals from 'globals';
import ts from 'typescript-eslint';

/** What each folder of src/ may import from the others. */
const LAYERS = {
  core: [],
  system: ['core'],
  harnesses: ['core', 'system'],
  loops: ['core', 'system'],
  store: ['core', 'system'],
  protocol: ['core', 'system', 'store'],
  controller: ['core', 'system', 'harnesses', 'store', 'protocol'],
  monitor: ['core', 'system', 'harnesses', 'loops', 'store', 'protocol'],
  cli: ['core', 'system', 'harnesses', 'loops', 'store', 'protocol', 'controller', 'monitor'],
  editor: ['core', 'harnesses', 'store', 'protocol'],
  webview: ['core', 'editor'],
};

function importRules(layer, allowed) {
  const barred = Object.keys(LAYERS).filter((other) => other !== layer && !allowed.includes(other));
  const patterns = [{ regex: `^(\\.\\./)+(${barred.join('|')})/`, message: `${layer}/ may import: ${allowed}` }];
  if (layer !== 'editor') patterns.push({ regex: '^vscode$', message: 'Only editor/ imports vscode' });
  else patterns.push({ regex: '^(\\.\\./)+harnesses/(?!descriptors?$)', message: 'editor/ knows only descriptors' });
  if (layer === 'core') {
    patterns.push({ regex: '^(?!\\.|zod/mini$|parse-duration$|pretty-(ms|bytes)$)', message: 'core/ does no I/O' });
  }
  return { files: [`src/${layer}/**`], rules: { 'no-restricted-imports': ['error', { patterns }] } };
}

export default defineConfig(
  { ignores: ['dist', '.vscode-test'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ['test/**'], languageOptions: { globals: globals.mocha } },
  {
    files: ['src/**/*.ts'],
    extends: [ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      // `return emit(event)` is how a reader says that a row has been dealt with.
      '@typescript-eslint/no-confusing-void-expression': 'off',
    },
  },
  {
    files: ['src/**/*.ts'],
    plugins: { 'import-x': importX },
    settings: {
      'import-x/extensions': ['.ts'],
      'import-x/resolver-next': [createNodeResolver({ extensions: ['.ts', '.json'] })],
    },
    rules: { 'import-x/no-cycle': ['error', { ignoreExternal: true, includeTypes: true }] },
  },
  Object.entries(LAYERS).map(([layer, allowed]) => importRules(layer, allowed)),
  {
    files: ['src/core/**'],
    rules: {
      'no-restricted-globals': ['error', 'process', 'performance', 'setTimeout', 'setInterval'],
      'no-restricted-properties': ['error', { object: 'Date', property: 'now', message: 'core/ is told the time' }],
    },
  },
);
