/* global document, getComputedStyle, requestAnimationFrame */
import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { recordMarathon } from '../fixtures/marathon.mjs';
import { busyTurn, loopingCalls, tick } from '../fixtures/traces.mjs';
import { until } from '../../support/until.mjs';
import { measured, useEditor } from './hooks.mjs';

const HOSTILE = '<img src=x>[a](command:b)$(zap)$(zap~spin)';
const ESCAPE = '\u001b[31m';

describe('report', () => {
  const editor = useEditor();
  const section = (name) => editor.window.report.getByRole('region', { name });

  async function openReport(name) {
    await editor.window.command('Stallwatch: Show Report…');
    await editor.window.pick(name);
    await editor.window.report.locator('#verdict').filter({ hasText: name }).waitFor();
  }

  async function exportAs(format, file) {
    const { window, sandbox } = editor;
    await window.report.getByRole('button', { name: 'Export Report' }).click();
    await window.pick(format);
    await until(async () => (await window.input.inputValue()).includes('/project/stallwatch-'));
    await window.input.fill(`${sandbox.workspace}/${file}`);
    await window.input.press('Enter');
    await window.page.getByRole('tab', { name: file }).waitFor();
    return sandbox.read(`project/${file}`);
  }

  it('is live, works by keyboard, survives a reload and says how the run ended', async () => {
    const { window, sandbox } = editor;
    const id = await sandbox.start('explorer', ['--ttl=1h']);
    sandbox.report(id, ...busyTurn(12, 300_000));
    await openReport('explorer');
    await section('Tools')
      .getByRole('row', { name: /^Read 3 / })
      .waitFor();
    await section('Use over time').getByText('Memory').waitFor();

    const timeline = window.report.getByRole('application');
    await timeline.press('Home');
    await timeline.press('ArrowDown');
    await timeline.press('ArrowRight');
    assert.match(await window.report.locator('#span').innerText(), /^Tools · Read · at /);

    sandbox.report(id, ...loopingCalls());
    await window.report.locator('#verdict').filter({ hasText: 'same grep and result' }).waitFor();
    await window.reload();
    await window.report.getByRole('button', { name: 'Stop', exact: true }).press('Enter');
    await window.report.locator('#verdict').filter({ hasText: 'stopped on request' }).waitFor();
    await section('Run').getByText('reason=stopped').waitFor();
    assert.equal(JSON.parse(await exportAs('JSON', 'explorer.json')).id, id);
  });

  it("marks a loop's flat stretch, names the wasted phases, and follows the theme", async () => {
    const { window, sandbox } = editor;
    sandbox.append('project/.allium-loop/ledger.trace.jsonl', tick(1, 9), tick(2, 5), tick(3, 5), tick(4, 5));
    await window.statusShows('ledger');
    await openReport('ledger');
    await section('Convergence').getByText('no progress from tick 2 to 4').waitFor();
    await section('Wasted phases').getByRole('row', { name: 'weed 3, 4 the spec changed' }).waitFor();

    const ink = () => window.report.locator('h1').evaluate((title) => getComputedStyle(title).color);
    const before = await ink();
    sandbox.configure({ 'workbench.colorTheme': 'Default High Contrast' });
    await until(async () => (await ink()) !== before);

    const blocked = await window.report.locator('main').evaluate(
      (main) =>
        new Promise((resolve) => {
          document.addEventListener('securitypolicyviolation', (event) => resolve(event.violatedDirective));
          main.append(Object.assign(document.createElement('script'), { textContent: 'void 0' }));
        }),
    );
    assert.match(blocked, /^script-src/);
  });

  it('opens a day of 20,000 tool calls, and zooms in it', async () => {
    const { window, sandbox } = editor;
    await recordMarathon(sandbox);
    measured('opening 20,000 calls', `${await window.timeToReport('marathon')} ms`);
    await section('Time spent')
      .getByRole('row', { name: /^Tools 20000 / })
      .waitFor();

    const timeline = window.report.getByRole('application');
    await timeline.press('End');
    const slowest = await timeline.evaluate(async (canvas) => {
      const times = [];
      for (const key of ['ArrowDown', ...'++++++++++', 'ArrowLeft', '0']) {
        const start = performance.now();
        canvas.dispatchEvent(new globalThis.KeyboardEvent('keydown', { key }));
        await new Promise(requestAnimationFrame);
        times.push(performance.now() - start);
      }
      return Math.max(...times);
    });
    measured('slowest key in the timeline', `${Math.round(slowest)} ms`);
    assert.match(await window.report.locator('#span').innerText(), /^Tools · \w+ · at 23h 59m/);
    await editor.shoot('20000 calls');
  });

  // Last, since the Markdown that it opens keeps the browser fetching grammars for seconds.
  it('shows markup in a trace as text, here and everywhere else', async () => {
    const { window, sandbox } = editor;
    const phase = { name: HOSTILE + ESCAPE, reason: `${HOSTILE} https://example.com` };
    const trace = `project/.allium-loop/${HOSTILE}${ESCAPE}.trace.jsonl`;
    const assertText = async (place, text = HOSTILE) => {
      await place.filter({ hasText: text }).first().waitFor();
      const markup = place.locator('img[src="x"], .codicon-zap, a:text-is("a"), a:has-text("example.com")');
      assert.equal(await markup.count(), 0);
      assert.ok(!(await place.allTextContents()).join().includes('\u001b'));
    };
    sandbox.append(trace, tick(1, 5, phase));
    await window.statusShows('<img');
    sandbox.append(trace, tick(2, 5, phase));
    await assertText(window.toasts);
    await assertText(await window.tooltip());
    await window.showRuns();
    await window.expand(HOSTILE);
    await window.expand(/^Tick 2/);
    await assertText(window.sidebar, 'example.com');
    await editor.shoot('markup as text');
    await window.command('Stallwatch: Show Report…');
    await assertText(window.choices);
    await window.pick(HOSTILE);
    await assertText(window.report.locator('main'));
    await assertText(window.page.locator('.tabs-container'), HOSTILE.slice(0, 31));
    const markdown = await exportAs('Markdown', 'markup.md');
    assert.ok(markdown.includes(String.raw`\<img src=x\>\[a\](command:b)\$(zap)`) && !markdown.includes('\u001b'));

    await sandbox.start('$(zap)<b>', ['--ttl=1h']);
    sandbox.append(trace, tick(3, 0));
    await assertText(window.status, '$(zap)<b>');
  });
});
