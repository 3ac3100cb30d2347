import assert from 'node:assert/strict';
import fs from 'node:fs';
import { dirname } from 'node:path';

import { CLI, isAlive, NODE, useSandbox } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';
import { version } from '../support/window.mjs';

describe('the monitor', () => {
  const box = useSandbox();

  it('is started once when thirty clients start at once', async () => {
    const ids = await Promise.all(
      Array.from({ length: 30 }, (_, index) => (index % 3 ? box.ok(['status']) : box.detach([], ['sleep', '1000']))),
    );
    await box.monitor();
    assert.deepEqual(
      (await box.json('status')).map(({ id }) => id).sort(),
      ids.filter((_, index) => index % 3 === 0).sort(),
    );
    assert.ok(
      fs.readdirSync(`${box.state}/monitor`, { recursive: true }).some((name) => name.endsWith('/1')),
      'the first claim still stands',
    );
  });

  it('leaves no process behind once its runs have ended', async () => {
    await box.ok(['run', '--', 'true']);
    await until(() => box.processes().length === 0);
    assert.deepEqual(fs.readdirSync(`${box.state}/live`), []);
  });

  it('gives way to a newer version, and the deadline holds', async () => {
    fs.cpSync(dirname(CLI), box.path('../older'), { recursive: true });
    const older = box.write('../older/cli.js', fs.readFileSync(CLI, 'utf8').replaceAll(`"${version}"`, '"0.0.1"'));
    await box.spawn([NODE, older, 'run', '--detach', '--name', 'x', '--ttl', '1h', '--', 'sleep', '1000']).closed;
    const monitor = await box.monitor();
    const { deadline } = await box.json('show', 'x');
    assert.equal(isAlive(monitor), false);
    assert.ok(Date.parse(deadline) > Date.now());
    await box.ok(['ttl', 'x', '100ms']);
    assert.equal((await box.ended('x')).end.reason, 'ttl');
  });

  it('works in a state folder whose path is too long for a socket', async () => {
    const env = { STALLWATCH_HOME: box.path('long-'.repeat(30)) };
    box.write(`${'long-'.repeat(30)}/config.json`, box.read('../state/config.json'));
    const id = await box.detach([], ['sleep', '1000'], { env });
    assert.match(await box.ok(['stop', id], { env }), /stopped on request/);
    await until(() => box.processes().length === 0);
  });
});
