import * as vscode from 'vscode';
import { parseDeadlineChange } from '../../core/model/duration';
import { UserError } from '../../core/model/errors';
import type { Run } from '../../core/model/run';
import { plainText } from '../../core/model/text';
import type { Params } from '../../protocol/messages';
import type { MonitorLink } from '../backend/monitor-link';
import { asLabel } from '../escape';
import type { Launching } from '../launch/launching';
import type { Reports } from '../report/reports';
import type { PROCESS_ACTIONS, RunActionName } from '../run-actions';
import { pendingDeadline } from '../scene';
import type { SceneFeed } from '../scene-feed';
import type { Snoozes } from '../snoozes';
import type { Terminals } from '../terminals';
import { pickDeadline } from './pick-deadline';
import { pickRun } from './pick-run';
import { type Handler, registerCommands } from './register';

interface Parts {
  monitor: MonitorLink;
  scenes: SceneFeed;
  terminals: Terminals;
  snoozes: Snoozes;
  launching: () => Promise<Launching>;
  reports: Reports;
}

/** Registers a command for each of `RUN_ACTIONS` and `PROCESS_ACTIONS`. */
export function registerRunCommands(parts: Parts, log: vscode.LogOutputChannel): vscode.Disposable {
  const handlers = Object.entries(runHandlers(parts)).map(([name, handle]): [string, Handler] => [
    name,
    async (given) => {
      // The tree gives a path, of which the last part names the run or the process.
      const run =
        given?.split('/').at(-1) ?? (await pickRun(name as RunActionName, parts.scenes.current(), parts.monitor));
      if (run) await handle(run);
    },
  ]);
  const commands = Object.fromEntries(handlers);
  const onProcess: Record<keyof typeof PROCESS_ACTIONS, Handler> = { stopProcess: (path) => commands.stop?.(path) };
  return registerCommands(log, { ...commands, ...onProcess });
}

function runHandlers(parts: Parts): Record<RunActionName, (reference: string) => unknown> {
  const { monitor, scenes, terminals, snoozes, launching, reports } = parts;
  const listed = (id: string) => monitor.snapshot.runs.find((run) => run.id === id);
  const filed = async (id: string) =>
    (await monitor.request('history', { limit: 1, offset: 0, filter: id })).runs.find((run) => run.id === id);
  // The report is the last resort, as it may be megabytes.
  const withRun = (use: (run: Run) => unknown) => async (run: string) =>
    use(listed(run) ?? (await filed(run)) ?? (await monitor.request('report', { run })));
  const stop = (when: Params<'stop'>['when']) => async (run: string) => {
    const progress = { location: { viewId: 'stallwatch.runs' } };
    const { name, end } = await vscode.window.withProgress(progress, () => monitor.request('stop', { run, when }));
    confirm(end ? `Stopped ${name}` : `${name} goes on`);
  };
  const setDeadline = (run: string, answer: string) =>
    monitor.request('ttl', { run, change: parseDeadlineChange(answer) });
  const snooze = (snoozed: boolean) => (id: string) => snoozes.set(id, snoozed).then(() => scenes.refresh());

  return {
    showReport: (id) => reports.show(id),
    exportReport: (id) => reports.export(id),
    goToTerminal: withRun((run) => present(terminals.of(run), run, 'terminal in this window').show()),
    retry: async (run) => confirm(`Reset the request of ${(await monitor.request('retry', { run })).name}`),
    changeDeadline: async (reference) => {
      const run = listed(reference);
      const current = run && pendingDeadline(run);
      const title = `Deadline of ${plainText(run?.name ?? reference)}`;
      const answer = await pickDeadline({ title, current, preselected: current ? '+15m' : '1h' });
      if (answer) await setDeadline(reference, answer);
    },
    extend: (run) => setDeadline(run, '+15m'),
    stop: stop('gracefully'),
    stopAfterTurn: stop('after-turn'),
    cancelStop: (run) => monitor.request('cancelStop', { run }),
    stopNow: stop('now'),
    snooze: snooze(true),
    unsnooze: snooze(false),
    resume: withRun(async (run) => (await launching()).resume(run)),
    runAgain: withRun(async (run) => (await launching()).runAgain(run)),
    openLog: withRun((run) => open(present(run.log, run, 'log'))),
    openTranscript: withRun((run) => open(present(run.transcript ?? run.loop?.file, run, 'transcript'))),
    copyForensics: withRun(async (run) => {
      await vscode.env.clipboard.writeText(present(run.end, run, 'forensics until it ends').forensics);
      confirm('Copied the forensics');
    }),
    delete: withRun(async ({ id, name }) => {
      const question = `Delete ${plainText(name)} from the history?`;
      const detail = "Its report and log are deleted. The harness's own transcript stays.";
      if (await vscode.window.showWarningMessage(question, { modal: true, detail }, 'Delete')) {
        await monitor.request('delete', { run: id });
      }
    }),
  };
}

function present<T>(value: T | null | undefined, run: Run, what: string): T {
  if (!value) throw new UserError(`${run.name} has no ${what}.`);
  return value;
}

function open(path: string): Thenable<unknown> {
  return vscode.commands.executeCommand('vscode.open', vscode.Uri.file(path));
}

function confirm(text: string): void {
  vscode.window.setStatusBarMessage(`$(check) ${asLabel(text, 60)}`, 4000);
}
