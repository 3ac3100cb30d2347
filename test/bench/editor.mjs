// The packaged extension in a real editor.
import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { NEWEST } from '../../scripts/editor/editors.mjs';
import { recordMarathon } from '../editor/fixtures/marathon.mjs';
import { tick } from '../editor/fixtures/traces.mjs';
import { runInHost } from '../editor/host-suite.mjs';
import { packageExtension, ROOT, VSIX } from '../../scripts/editor/project.mjs';
import { Sandbox } from '../../scripts/editor/sandbox.mjs';
import { startSession } from '../../scripts/editor/session.mjs';
import { median, percentile, row } from './measure.mjs';

export async function editor() {
  packageExtension();
  row('The .vsix', statSync(VSIX).size / 1024, 'KiB', { limit: 1024 });
  const sandbox = new Sandbox();
  await fillHistory(sandbox);
  await recordMarathon(sandbox);
  const session = await startSession({ sandbox });
  try {
    const window = await session.open();
    const activations = await repeat(3, () => activation(window));
    row('Activation as the editor reports it, while the window loads', median(activations), 'ms', { limit: 30 });
    const warnings = await repeat(40, (round) => warning(window, sandbox, round));
    row('Trace append to status bar, p95', percentile(warnings, 0.95), 'ms', { limit: 250 });
    row("The tree's first page of 10,000 runs, from the click", await firstPage(window), 'ms', { limit: 200 });
    const [first, ...later] = await repeat(6, () => report(window));
    row("A report of 20,000 calls, as the window's first webview", first, 'ms', { limit: 1000 });
    row('A report of 20,000 calls, after that', median(later), 'ms', { limit: 1000 });
    await session.quitEditor();

    await repeat(20, (index) => sandbox.start(`run-${index}`, ['--ttl=2m']));
    const { longest, longestCpu, tab, own } = await runInHost(
      NEWEST,
      sandbox,
      join(ROOT, 'test/bench/editor-host.cjs'),
    );
    assert.equal(tab, 'Report: marathon');
    row("Activation, the extension's own loading and `activate`", own, 'ms', { limit: 30 });
    row("The host's longest block, with 20 runs and that report", longest, 'ms', { limit: 16 });
    row('The same, counting only time on a core', longestCpu, 'ms', { limit: 16 });
  } finally {
    await session.dispose();
  }
}

async function repeat(rounds, measure) {
  const values = [];
  for (let round = 0; round < rounds; round++) values.push(await measure(round));
  return values;
}

async function fillHistory(sandbox) {
  await sandbox.cli(['run', '--name=filler', '--', 'true']);
  const { id } = await sandbox.ended('filler');
  const copies = Array.from({ length: 9998 }, (_, index) => `r${index}`);
  for (const name of ['run.json', 'seen.json']) {
    const text = sandbox.read(`state/runs/${id}/${name}`);
    for (const copy of copies) sandbox.write(`state/runs/${copy}/${name}`, text.replace(id, copy));
  }
  copies.forEach((copy, index) => sandbox.write(`state/ended/${Date.now() - (index + 1) * 60_000}-${copy}-2`, ''));
}

async function activation(window) {
  await window.reload();
  const { load, activate } = await window.activationTimes();
  await window.command('View: Close All Editors');
  return load + activate;
}

async function warning(window, sandbox, round) {
  const append = (number) => sandbox.append('project/.allium-loop/bench.trace.jsonl', tick(number, 40 - round));
  append(2 * round + 1);
  await window.statusShows(`at tick ${2 * round + 1}`);
  return window.timeToWarning(() => append(2 * round + 2));
}

async function firstPage({ page, sidebar }) {
  const watch = await sidebar.evaluateHandle((part) => ({
    took: new Promise((resolve) => {
      const check = (began) =>
        part.textContent.includes('filler') ? resolve(performance.now() - began) : setTimeout(check, 5, began);
      part.ownerDocument.addEventListener('pointerup', () => check(performance.now()), { once: true, capture: true });
    }),
  }));
  await page.locator('.activitybar').getByRole('tab', { name: 'Stallwatch' }).click();
  await sidebar.getByText('filler').first().waitFor();
  return watch.evaluate(({ took }) => took);
}

async function report(window) {
  const ms = await window.timeToReport('marathon');
  await window.command('View: Close All Editors');
  return ms;
}
