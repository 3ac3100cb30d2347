import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { loopingCalls, tick } from '../fixtures/traces.mjs';
import { until } from '../../support/until.mjs';
import { measured, useEditor } from './hooks.mjs';

describe('status bar and notifications', () => {
  const editor = useEditor();

  it('are calm with no runs', async () => {
    const { window } = editor;
    assert.equal(await window.isWarning(), false);
    assert.match(await (await window.tooltip()).innerText(), /no agent is running/);
    const { load, activate } = await window.activationTimes();
    measured('activation', `${load} ms to load and ${activate} ms to activate`);
  });

  it('warn of a flat tick, with the evidence, and clear on recovery', async () => {
    const { window, sandbox } = editor;
    const trace = 'project/.allium-loop/checkout.trace.jsonl';
    const times = [];
    for (let round = 0; round < 5; round++) {
      sandbox.append(trace, tick(2 * round + 1, 20 - round));
      await window.statusShows(`at tick ${2 * round + 1}`);
      assert.equal(await window.isWarning(), false);
      times.push(await window.timeToWarning(() => sandbox.append(trace, tick(2 * round + 2, 20 - round))));
    }
    measured('append to warning', `${times.join(', ')} ms`);
    await window.statusShows('checkout: not converging');
    assert.match(await (await window.tooltip()).innerText(), /tick 10: flat for 1 tick/);
    await editor.shoot('flat tick');
  });

  it('follow a trace that stallwatch.traces names', async () => {
    const { window, sandbox } = editor;
    sandbox.append('project/logs/tuning.jsonl', { eval: { score: 3 } }, { eval: { score: 3 } });
    sandbox.configure({ 'stallwatch.traces': [{ files: 'logs/*.jsonl', rise: ['eval.score'] }] });
    await window.statusShows('tuning: not converging');
    sandbox.configure({});
    await until(async () => !(await window.isWarning()));
  });

  it("put this workspace's deadline first, and needs-you before that", async () => {
    const { window, sandbox } = editor;
    const far = await sandbox.start('far', ['--ttl=20m'], undefined, sandbox.folder('other'));
    await window.statusShows(/far (20:00|19:\d\d)/);
    await sandbox.start('near', ['--ttl=50m']);
    await window.statusShows(/near 49:\d\d · \+1/);
    sandbox.report(far, { type: 'turn-start' }, { type: 'needs-you', reason: 'permission' });
    await window.statusShows('far: needs you');
    await window.toast('far').getByRole('button', { name: 'Show' }).waitFor();

    await window.status.click();
    await window.pick('near');
    await window.pick('Stop Now');
    assert.equal((await sandbox.ended('near')).end.reason, 'stopped');
  });

  it('offer to snooze an alert, and to stop its run', async () => {
    const { window, sandbox } = editor;
    sandbox.report(await sandbox.start('snoozed'), ...loopingCalls());
    await window.statusShows('snoozed: looping');
    await window.toast('same grep').getByRole('button', { name: 'Snooze' }).click();
    await until(async () => !(await window.isWarning()));

    sandbox.report(await sandbox.start('spinning'), ...loopingCalls());
    await window.toast('spinning').getByRole('button', { name: 'Stop' }).click();
    assert.equal((await sandbox.ended('spinning')).end.reason, 'stopped');
  });

  it('tell of a long turn and of a limit, unless that kind is off', async () => {
    const { window, sandbox } = editor;
    const configured = async (settings) => {
      sandbox.configure({ 'stallwatch.notifyTurnLongerThan': '1s', ...settings });
      await until(() => sandbox.read('state/config.json').includes('"notifyAlerts"') === !!settings);
    };
    await configured({ 'stallwatch.notifyAlerts': false });
    const id = await sandbox.start('patient');
    sandbox.report(id, ...loopingCalls());
    await window.statusShows('patient: looping');
    await sandbox.start('brief', ['--ttl=2s']);
    await window.toast(/brief.*TTL of 2s/).waitFor();
    sandbox.report(id, { type: 'turn-end' });
    await window.toast(/patient.*turn/).waitFor();
    assert.equal(await window.toast('same grep').count(), 0);
    await configured();
  });

  it('say when the monitor is lost, and recover', async () => {
    const { window, sandbox } = editor;
    const lost = window.page.waitForFunction(
      (item) => item.textContent.includes('reconnecting'),
      await window.status.elementHandle(),
    );
    process.kill(await sandbox.monitorPid(), 'SIGKILL');
    await lost;
    await sandbox.start('afterwards', ['--ttl=1h']);
    await window.statusShows('afterwards');
  });

  it('tell of a broken config', async () => {
    const { window, sandbox } = editor;
    sandbox.configure({ 'stallwatch.warnSilence': 'soon' });
    await window.toast('warnSilence: "soon" is not a duration').waitFor();
    await window.command("Stallwatch: Show Extension's Log");
    await window.page.locator('.part.panel .view-lines').filter({ hasText: 'connected' }).waitFor();
  });
});
