import assert from 'node:assert/strict';
import { before, describe, it } from 'mocha';
import { tick } from '../fixtures/traces.mjs';
import { until } from '../../support/until.mjs';
import { useEditor } from './hooks.mjs';

describe('tree', () => {
  const editor = useEditor();
  before(() => editor.window.showRuns());

  it('welcomes a new user, whose demo converges, stalls and meets its TTL', async () => {
    const { window } = editor;
    await window.sidebar.getByRole('button', { name: 'Run Demo' }).click();
    await window.statusShows(/Demo \(scripted stand-in\) 0:\d\d/);
    await window.statusShows('not converging');
    await window.page.locator('.activitybar .badge-content').filter({ hasText: '1' }).waitFor();
    await editor.shoot('demo stalled');
    await window.toasts.getByRole('button', { name: 'Extend 15m' }).waitFor({ timeout: 60_000 });
    await window.row('stopped at its TTL of 45s').waitFor();

    await window.reload();
    await window.row('Today').waitFor();
    await window.row('stopped at its TTL of 45s').waitFor();
    await editor.shoot('history after reload');
  });

  it('has a walkthrough', async () => {
    const { window } = editor;
    await window.command('Welcome: Open Walkthrough...');
    await window.pick('Get Started with Stallwatch');
    await window.page.getByText('Set a deadline').click();
    await window.page.locator('.getting-started-step').getByRole('button', { name: 'Start Harness…' }).click();
    await window.asked('What should run?');
  });

  it('expands a loop to its ticks, phases and timings', async () => {
    const { window, sandbox } = editor;
    sandbox.append('project/.allium-loop/timings.jsonl', { ts: new Date(), agent: 'allium:tend', duration_ms: 4200 });
    sandbox.append('project/.allium-loop/refunds.trace.jsonl', tick(1, 9), tick(2, 4));
    await window.expand('refunds');
    await window.expand(/^Tick 2/);
    await window.row('the spec changed').waitFor();
    await window.row(/allium:tend.*4\.2s/).waitFor();
    await window.clickInMenu('refunds', 'Open Transcript');
    await window.editor.filter({ hasText: 'uncovered_obligations' }).waitFor();
  });

  it("shows a run's state and processes, and acts on it", async () => {
    const { window, sandbox } = editor;
    const id = await sandbox.start('builder', ['--ttl=1h'], ['sh', '-c', 'echo compiling; sleep 600; true']);
    sandbox.report(id, { type: 'turn-start' }, { type: 'tool-start', id: 'a', name: 'Bash' });
    await window.row(/builder.*Bash.*59m left/).waitFor();
    await window.expand('builder');
    await window.row(/sleep.*pid \d+/).waitFor();
    await window.clickInMenu('builder', 'Open Log');
    await window.editor.filter({ hasText: 'compiling' }).waitFor();

    await window.clickInline('builder', 'Stop Run');
    await window.row(/builder.*stopped on request/).waitFor();
    await window.clickInMenu('builder', 'Copy Forensics');
    const { forensics } = (await sandbox.ended('builder')).end;
    await until(async () => (await window.page.evaluate(() => navigator.clipboard.readText())) === forensics);

    await window.clickInMenu('builder', 'Delete');
    await window.page.getByRole('dialog').getByRole('button', { name: 'Delete' }).click();
    await window.row('builder').waitFor({ state: 'detached' });
  });

  it('lists leftovers, and stops them singly or together', async () => {
    const { window, sandbox } = editor;
    const id = await sandbox.start('untidy', [], ['sh', '-c', 'sleep 600 & tail -f /dev/null &']);
    await window.statusShows('untidy: leftovers');
    await window.expand('untidy');
    await window.clickInline(/^tail.*pid/, 'Stop Process');
    await until(async () => (await sandbox.json('show', id)).leftovers.map(({ name }) => name).join() === 'sleep');
    await window.clickInline('untidy', 'Stop Run');
    await until(async () => !(await window.isWarning()));
    assert.deepEqual((await sandbox.json('show', id)).leftovers, []);
  });

  it('pages the history in, and filters it', async () => {
    const { window, sandbox } = editor;
    const finish = (name) => sandbox.cli(['run', `--name=${name}`, '--', 'true']);
    await finish('batch-oldest');
    for (let pair = 0; pair < 25; pair++) await Promise.all([finish(`batch-a${pair}`), finish(`batch-b${pair}`)]);
    const filter = async (text) => {
      await window.command('Stallwatch: Filter Runs…');
      await window.answer('Text to find', text);
    };
    const scrollTo = (text) =>
      until(async () => {
        await window.sidebar.getByRole('tree').press('End');
        return window.row(text).isVisible();
      });
    await filter('batch-');
    await window.row('batch-a24').waitFor();
    await scrollTo('Show More');
    assert.equal(await window.row('batch-oldest').count(), 0);
    await window.row('Show More').click();
    await scrollTo('batch-oldest');

    await filter('no such run');
    await window.sidebar.locator('.welcome-view').getByRole('button', { name: 'Clear Filter' }).click();
    await window.row('batch-').waitFor();
  });
});
