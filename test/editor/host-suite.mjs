// Runs test/editor/host in a real extension host: a desktop's where there is a display, and otherwise code-server's.
import { homedir } from 'node:os';
import { join } from 'node:path';
import { runTests } from '@vscode/test-electron';
import { startCodeServer } from '../../scripts/editor/code-server.mjs';
import { getDesktop } from '../../scripts/editor/editors.mjs';
import { ROOT } from '../../scripts/editor/project.mjs';
import { Sandbox } from '../../scripts/editor/sandbox.mjs';
import { openBrowser } from '../../scripts/editor/workbench.mjs';

const SUITE = join(ROOT, 'test/editor/host/index.cjs');

export async function runHostSuite(version) {
  const sandbox = new Sandbox();
  try {
    const { passes, failures, lines } = await runInHost(version, sandbox, SUITE);
    console.log([...lines, `  ${passes} passing, ${failures} failing`].join('\n'));
    return passes > 0 && failures === 0;
  } finally {
    await sandbox.dispose();
  }
}

/** Calls a module's `run()` in the host, and gives what that left in the sandbox's results.json. */
export async function runInHost(version, sandbox, module) {
  const desktop = await getDesktop(version);
  await (desktop ? onDesktop(desktop, sandbox, module) : inBrowser(version, sandbox, module));
  // A crashed extension host reports success, so only the module's own word is believed.
  const results = sandbox.read('results.json');
  if (!results) throw new Error(`${module} did not finish.`);
  return JSON.parse(results);
}

function onDesktop(vscodeExecutablePath, sandbox, module) {
  // The library adds to this process's environment, so what the sandbox leaves out must be unset.
  const unset = Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined]));
  return runTests({
    vscodeExecutablePath,
    extensionDevelopmentPath: ROOT,
    extensionTestsPath: module,
    extensionTestsEnv: { ...unset, XAUTHORITY: join(homedir(), '.Xauthority'), ...sandbox.env },
    launchArgs: sandbox.desktopArguments(),
  });
}

async function inBrowser(version, sandbox, module) {
  const server = await startCodeServer(sandbox, { version });
  const browser = await openBrowser(server);
  try {
    const page = await browser.context.newPage();
    const remote = (path) => `vscode-remote://${new URL(server.url).host}${path}`;
    const payload = JSON.stringify([
      ['extensionDevelopmentPath', remote(ROOT)],
      ['extensionTestsPath', remote(module)],
    ]);
    await page.addInitScript(() => {
      globalThis.codeAutomationLog = () => undefined;
      globalThis.codeAutomationExit = () => (globalThis.suiteEnded = true);
    });
    await page.goto(`/?${new URLSearchParams({ folder: sandbox.workspace, payload })}`);
    await page.waitForFunction(() => globalThis.suiteEnded, null, { timeout: 300_000, polling: 250 });
  } finally {
    await browser.close();
    await server.stop();
  }
}
