import { startCodeServer } from './code-server.mjs';
import { VSIX } from './project.mjs';
import { Sandbox } from './sandbox.mjs';
import { openBrowser, openWindow } from './workbench.mjs';

/** The packaged extension in a real editor in a browser, all in a sandbox. `options` go to `startCodeServer`. */
export async function startSession({ sandbox = new Sandbox(), viewport, ...options } = {}) {
  const server = await startCodeServer(sandbox, { vsix: VSIX, ...options });
  const browser = await openBrowser(server, viewport);
  const session = {
    sandbox,
    browser,
    open: (query = { folder: sandbox.workspace }) => openWindow(browser, query),
    async quitEditor() {
      await browser.close();
      await server.stop();
    },
    async dispose() {
      await session.quitEditor();
      await sandbox.dispose();
    },
  };
  return session;
}
