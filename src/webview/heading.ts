import type { ReportedRun } from '../core/present/report';
import { isLimitReason } from '../core/model/record';
import { standingAlerts } from '../core/model/run';
import { fits, RUN_ACTIONS } from '../editor/run-actions';
import { type FromPage, PAGE_ACTIONS } from '../editor/report/messages';
import { element, setChildren, setText } from './dom';

/** The run's name, the verdict with its evidence, and what can be done about it. */
export class Heading {
  private readonly title = element('h1', {}, 'Report');
  private readonly verdict = element('p', { id: 'verdict' });
  private readonly toolbar = element('div', { className: 'actions', role: 'group', ariaLabel: 'Actions' });
  readonly root = element('header', {}, this.title, this.verdict, this.toolbar);
  private readonly buttons;

  constructor(ask: (action: FromPage) => void) {
    this.buttons = PAGE_ACTIONS.map((action) => ({
      action,
      button: element('button', { onclick: () => ask(action) }, RUN_ACTIONS[action].title),
    }));
  }

  show(run: ReportedRun, hasTerminal: boolean): void {
    setText(this.title, run.name);
    setText(this.verdict, run.report.verdict);
    const cut = run.end && (isLimitReason(run.end.reason) || !!run.end.exitCode);
    this.verdict.className = standingAlerts(run).length > 0 || run.state === 'needs-you' || cut ? 'warning' : '';
    const view = { now: Date.now(), hasTerminal: () => hasTerminal, isSnoozed: () => false };
    const fitting = this.buttons.filter(({ action }) => fits(action, run, view));
    setChildren(
      this.toolbar,
      fitting.map(({ button }) => button),
    );
  }
}
