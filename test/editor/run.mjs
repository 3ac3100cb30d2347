// `npm run test:editor`: for each VS Code, the host suite and the browser tests.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { getChromium, getCodeServer, VERSIONS } from '../../scripts/editor/editors.mjs';
import { runHostSuite } from './host-suite.mjs';
import { packageExtension, ROOT } from '../../scripts/editor/project.mjs';

const { values: options } = parseArgs({
  options: {
    install: { type: 'boolean' },
    vscode: { type: 'string', multiple: true, default: Object.keys(VERSIONS) },
    suite: { type: 'string', multiple: true, default: ['host', 'browser'] },
    grep: { type: 'string', default: '.' },
  },
});

function runBrowserSuite(version) {
  const settings = [
    '--no-config',
    '--import=tsx',
    '--timeout=240000',
    '--slow=20000',
    '--exit',
    '--grep',
    options.grep,
  ];
  const args = [join(ROOT, 'node_modules/mocha/bin/mocha.js'), ...settings, 'test/editor/browser/*.test.mjs'];
  return (
    spawnSync(process.execPath, args, { cwd: ROOT, stdio: 'inherit', env: { ...process.env, TESTED_VSCODE: version } })
      .status === 0
  );
}

async function runSuites() {
  const failed = [];
  const run = async (suite, label, passes) => {
    if (!options.suite.includes(suite)) return;
    console.log(`\n${suite}${label}`);
    if (!(await passes())) failed.push(suite + label);
  };
  getChromium();
  packageExtension();
  for (const version of options.vscode) {
    await run('host', ` on VS Code ${version}`, () => runHostSuite(version));
    await run('browser', ` on VS Code ${version}`, () => runBrowserSuite(version));
  }
  if (failed.length > 0) throw new Error(`Failed: ${failed.join('; ')}`);
}

try {
  options.vscode.forEach(getCodeServer);
  if (!options.install) await runSuites();
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
