import { execFile, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { promisify } from 'node:util';
import { getCodeServer, NEWEST } from './editors.mjs';
import { until } from '../../test/support/until.mjs';

/**
 * Starts VS Code's workbench and extension host on loopback, in a sandbox, with the .vsix installed if one is given.
 * It serves a shell, so it has a password.
 */
export async function startCodeServer(sandbox, { version = NEWEST, vsix, askForTrust = false } = {}) {
  const [node, entry] = getCodeServer(version);
  const password = randomUUID();
  const env = {
    ...sandbox.env,
    SHELL: '/bin/bash',
    SANDBOX_PATH: sandbox.env.PATH,
    PASSWORD: password,
    EXTENSIONS_GALLERY: '{}',
  };
  // The editor takes its PATH from a login shell, and the system's profile may replace it.
  sandbox.write('home/.profile', 'PATH=${SANDBOX_PATH:-$PATH}\n');
  const base = [entry, '--user-data-dir', sandbox.userData, '--extensions-dir', sandbox.extensions];
  if (vsix) await promisify(execFile)(node, [...base, '--install-extension', vsix], { env });

  const off = ['telemetry', 'update-check', 'proxy', ...(askForTrust ? [] : ['workspace-trust'])];
  const args = [...base, '--bind-addr', '127.0.0.1:0', ...off.map((feature) => `--disable-${feature}`)];
  const server = spawn(node, args, { env, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
  const exited = once(server, 'exit');
  let output = '';
  for (const stream of [server.stdout, server.stderr]) stream.on('data', (chunk) => (output += chunk));

  /** Ends the server's process group: the extension hosts and the terminals' host too. */
  const kill = () => server.exitCode === null && server.signalCode === null && process.kill(-server.pid, 'SIGKILL');
  process.once('exit', kill);
  async function stop() {
    process.off('exit', kill);
    kill();
    await exited;
  }

  const address = () => /HTTP server listening on (\S+?)\/?$/m.exec(output)?.[1];
  await until(() => address() || server.exitCode !== null, 'code-server to listen', 90_000);
  if (!address()) throw new Error(`code-server did not start:\n${output}`);
  return { url: address(), password, stop };
}
