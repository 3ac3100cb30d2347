// Takes the README's screenshots of the packaged extension, with scripted runs. With --themes it takes the same in
// each theme and in a narrow window, for a person to look over.
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { tick } from '../test/editor/fixtures/traces.mjs';
import { packageExtension, ROOT } from './editor/project.mjs';
import { Sandbox } from './editor/sandbox.mjs';
import { startSession } from './editor/session.mjs';

const SETTINGS = {
  'stallwatch.notifyAlerts': false,
  'stallwatch.notifyNeedsYou': false,
  'stallwatch.notifyLimitEnded': false,
};
const THEMES = {
  dark: ['Dark Modern', 'vs-dark'],
  light: ['Light Modern', 'vs'],
  contrast: ['Default High Contrast', 'hc-black'],
};
const AGENT = ['node', join(ROOT, 'scripts/editor/scripted-agent.mjs')];

const { values: options } = parseArgs({ options: { themes: { type: 'boolean' } } });
packageExtension();
const sandbox = new Sandbox();
sandbox.configure(SETTINGS);
const session = await startSession({ sandbox, viewport: { width: 1200, height: 720 } });
try {
  const window = await session.open();
  await stage(window);
  await setTheme(window, 'dark');
  if (options.themes) await takeEveryLook(window);
  else await take(window, (name) => `media/screenshots/${name}.png`);
} finally {
  await session.dispose();
}

async function stage(window) {
  const start = (name, flags, folder, command) => sandbox.start(name, flags, command, sandbox.folder(folder));
  await sandbox.cli(['run', '--name=update-deps', '--', 'true']);
  await start('triage', ['--ttl=30s'], 'project/issues');
  await start('fix-tests', ['--ttl=1h'], 'project/api', AGENT);
  const asking = [{ type: 'turn-start' }, { type: 'needs-you', reason: 'permission prompt' }];
  sandbox.report(await start('migrate-db', [], 'project/db'), ...asking);
  sandbox.report(await start('write-docs', ['--ttl=2h'], 'website'), { type: 'turn-start' }, { type: 'request-start' });
  sandbox.append(
    'project/.allium-loop/checkout.trace.jsonl',
    ...[14, 9, 6, 4, 4, 4].map((failed, i) => tick(i + 1, failed)),
  );

  await window.showRuns();
  const { x, y, width } = await window.sidebar.boundingBox();
  await window.page.mouse.move(x + width, y + 300);
  await window.page.mouse.down();
  await window.page.mouse.move(x + 370, y + 300);
  await window.page.mouse.up();
  await window.expand('checkout');
  await window.row(/fix-tests.*looping/).waitFor({ timeout: 120_000 });
}

async function setTheme(window, look) {
  const [name, className] = THEMES[look];
  sandbox.configure({ ...SETTINGS, 'workbench.colorTheme': name });
  await window.page.locator(`.monaco-workbench.${className}`).waitFor();
}

async function take(window, pathOf) {
  for (const [name, run] of Object.entries({ overview: 'fix-tests', loop: 'checkout' })) {
    await window.command('View: Close All Editors');
    await window.command('Stallwatch: Show Report…');
    await window.pick(run);
    await window.report.locator('figure canvas').first().waitFor();
    await window.page.mouse.move(20, 450);
    if (name === 'loop') await window.tooltip();
    await window.page.screenshot({ path: join(ROOT, pathOf(name)), animations: 'disabled' });
  }
}

async function takeEveryLook(window) {
  const pathFor = (look) => (name) => `.vscode-test/looks/${name}-${look}.png`;
  for (const look of Object.keys(THEMES)) {
    await setTheme(window, look);
    await take(window, pathFor(look));
  }
  await setTheme(window, 'dark');
  await window.page.setViewportSize({ width: 640, height: 720 });
  await take(window, pathFor('narrow'));
}
