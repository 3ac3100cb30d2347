// `npm start`: the extension in a real editor, on a scratch workspace, with the demo running.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { startCodeServer } from './editor/code-server.mjs';
import { getDesktop, NEWEST } from './editor/editors.mjs';
import { CLI, packageExtension, ROOT, VSIX } from './editor/project.mjs';
import { Sandbox } from './editor/sandbox.mjs';

packageExtension();
const sandbox = new Sandbox();
const interrupted = new Promise((resolve) =>
  ['SIGINT', 'SIGTERM', 'SIGHUP'].forEach((name) => process.on(name, resolve)),
);

// As a task, the demo starts when the window opens, however much later that is.
const demo = { label: 'Demo (scripted stand-in)', command: process.execPath, args: [CLI, 'demo-agent'] };
const task = { type: 'stallwatch', ...demo, ttl: '45s', grace: '2s', runOptions: { runOn: 'folderOpen' } };
sandbox.write('project/.vscode/tasks.json', { version: '2.0.0', tasks: [task] });
sandbox.configure({ 'task.allowAutomaticTasks': 'on', 'workbench.quickOpen.closeOnFocusLost': true });

try {
  const desktop = await getDesktop(NEWEST);
  await (desktop ? openDesktop(desktop) : serve());
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  await sandbox.dispose();
}

async function openDesktop(executable) {
  const args = [...sandbox.desktopArguments(), `--extensionDevelopmentPath=${ROOT}`];
  const env = { XAUTHORITY: join(homedir(), '.Xauthority'), ...sandbox.env };
  const editor = spawn(executable, args, { env, stdio: 'ignore' });
  void interrupted.then(() => editor.kill());
  await once(editor, 'exit');
}

async function serve() {
  const server = await startCodeServer(sandbox, { vsix: VSIX });
  console.log(`Open      ${server.url}/?folder=${encodeURI(sandbox.workspace)}`);
  console.log(`Password  ${server.password}`);
  console.log('The demo starts when the window opens. Ctrl+C ends the editor and deletes the scratch workspace.');
  await interrupted;
  await server.stop();
}
