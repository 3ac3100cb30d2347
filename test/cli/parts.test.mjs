// dist/cli.js and the parts beside it, run from a copy as outside scripts run them.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { tick } from '../support/rows.mjs';
import { CLI, NODE, useSandbox } from '../support/sandbox.mjs';
import { until } from '../support/until.mjs';

describe('a copy of dist/', () => {
  const box = useSandbox();
  const dist = () => join(box.root, 'dist');
  const run = (...args) => box.spawn([NODE, join(dist(), 'cli.js'), 'run', ...args]);
  beforeEach(() => fs.cpSync(dirname(CLI), dist(), { recursive: true }));

  it('needs no part for a plain run', async () => {
    await run('--detach', '--', 'sleep', '1000').exited;
    await box.monitor();
    for (const name of fs.readdirSync(dist())) if (name !== 'cli.js') fs.rmSync(join(dist(), name));
    assert.equal(await run('--ttl', '200ms', '--', 'sleep', '1000').exited, 124);
  });

  it('holds a deadline, and follows a loop, after it has been deleted', async () => {
    const child = run('--relay', '--ttl', '1h', '--name', 'a', '--', ...box.fake(`mark('up'); stay();`));
    await box.marked('up');
    await box.live(({ name }) => name === 'a');
    const monitor = await box.monitor();
    fs.rmSync(dist(), { recursive: true });
    box.append('.allium-loop/a.trace.jsonl', tick(1, 5));
    await box.live(({ loop }) => loop);
    await box.ok(['ttl', 'a', '200ms']);
    assert.equal(await child.exited, 124);
    assert.equal(await until(() => box.monitors()[0]?.pid), monitor);
  });
});
