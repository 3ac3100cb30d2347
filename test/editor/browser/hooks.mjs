import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { after, afterEach, before } from 'mocha';
import { NEWEST } from '../../../scripts/editor/editors.mjs';
import { ROOT } from '../../../scripts/editor/project.mjs';
import { Sandbox } from '../../../scripts/editor/sandbox.mjs';
import { startSession } from '../../../scripts/editor/session.mjs';

export const VERSION = process.env.TESTED_VSCODE ?? NEWEST;

/**
 * Gives the suite an editor with one window, and clears its runs, traces and terminals after each test.
 * `prepare` may fill the sandbox first, and return what the window is to open.
 */
export function useEditor({ prepare, ...options } = {}) {
  const editor = {
    /** Saves a picture for people to look at. */
    shoot: (name, { page } = editor.window) =>
      page.screenshot({
        animations: 'disabled',
        path: join(ROOT, 'test/editor/screenshots', VERSION, `${name.replace(/\W+/g, '-')}.png`),
      }),
  };
  before(async () => {
    const sandbox = new Sandbox();
    const query = prepare?.(sandbox);
    Object.assign(editor, await startSession({ sandbox, version: VERSION, ...options }));
    editor.window = await editor.open(query);
  });
  afterEach(async function () {
    const { window, sandbox } = editor;
    if (this.currentTest.state === 'failed' && !window.page.isClosed()) {
      await editor.shoot(`failed ${this.currentTest.title}`);
    }
    rmSync(join(sandbox.workspace, '.allium-loop'), { recursive: true, force: true });
    await sandbox.stopRuns();
    if (window.page.isClosed()) return;
    await window.page.keyboard.press('Escape');
    if (await window.terminal.count()) await window.command('Terminal: Kill All Terminals');
    if (await window.page.locator('.tabs-container .tab').count()) await window.command('View: Close All Editors');
    if (await window.toasts.count()) await window.command('Notifications: Clear All Notifications');
  });
  after(() => editor.dispose?.());
  return editor;
}

/** Prints a timing. None is asserted, since the machine may be busy. */
export function measured(what, value) {
  console.log(`      measured: ${what} ${value}`);
}
