// The real harnesses, against the mock provider. They rewrite settings in HOME, and run only in isolation.
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { CLI, NODE } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';

export const SHARED = fileURLToPath(new URL('../../../shared', import.meta.url));
export const HARNESSES = ['claude', 'codex', 'copilot', 'gemini', 'opencode', 'pi'];

/** Gives `command(harness, runOptions)`: under `run` if there are options, and bare if not. */
export async function startMock(box, steps, { tls = false } = {}) {
  const mock = box.spawn([
    NODE,
    join(SHARED, 'tools', 'mock-provider.mjs'),
    '--port',
    '0',
    ...(tls ? ['--tls', box.path('tls')] : []),
    ...steps,
  ]);
  const log = () =>
    mock.out
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const { listening } = await until(() => log()[0], 'the mock provider');
  if (tls)
    Object.assign(box.env, { NODE_EXTRA_CA_CERTS: box.path('tls/ca.pem'), SSL_CERT_FILE: box.path('tls/ca.pem') });
  const command = (harness, options) => [
    join(SHARED, 'tools', 'real-harness'),
    harness,
    listening,
    ...(options ? [NODE, CLI, 'run', '--name', 'x', ...options, '--'] : []),
  ];
  return {
    command,
    start: (harness, options) => box.spawn(command(harness, options), { stdio: ['ignore', 'pipe', 'pipe'] }),
    requests: () => log().filter(({ request }) => typeof request === 'number'),
    abandoned: () => log().filter(({ abandoned }) => typeof abandoned === 'number'),
  };
}

/** Figures for whoever runs the tests. None is asserted. */
export function note(text) {
  if (process.env.FIGURES) console.log(`      ${text}`);
}
