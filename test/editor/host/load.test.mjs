import { monitorEventLoopDelay } from 'node:perf_hooks';
import { after, describe, it } from 'mocha';
import { recordMarathon } from '../fixtures/marathon.mjs';
import { until } from '../until.mjs';
import { command, sandbox, vscode } from './host.mjs';

describe('under load', () => {
  after(() => sandbox.stopRuns());

  it('opens a report of 20,000 calls beside twenty live runs', async function () {
    const id = await recordMarathon(sandbox);
    await Promise.all(Array.from({ length: 20 }, (_, index) => sandbox.start(`run-${index}`, ['--ttl=1m'])));
    const delay = monitorEventLoopDelay({ resolution: 1 });
    delay.enable();
    await command('runs.focus');
    await command('showReport', id);
    // The page names its tab once it has drawn the report.
    await until(() => vscode.window.tabGroups.activeTabGroup.activeTab.label === 'Report: marathon');
    delay.disable();
    const ms = (ns) => Math.round(ns / 1e6);
    this.test.title += ` (measured: host's delay ${ms(delay.percentile(99))} ms at p99, ${ms(delay.max)} ms at most)`;
  });
});
