import * as vscode from 'vscode';
import { messageOf } from '../../core/model/errors';
import { withoutJoinedLoops } from '../../core/model/run';
import type { MonitorLink } from '../backend/monitor-link';
import { concernOf } from '../scene';
import type { SceneFeed } from '../scene-feed';
import { RowProvider } from './row-provider';
import { type HistoryPage, rowsOf } from './rows';

const PAGE = 50;

/** The Runs view: its rows, badge and filter, and as much of the history as the user has asked for. */
export class RunTree implements vscode.Disposable {
  private readonly provider = new RowProvider();
  private readonly view = vscode.window.createTreeView('stallwatch.runs', { treeDataProvider: this.provider });
  private readonly subscription: vscode.Disposable;
  private history: HistoryPage = { runs: [], more: false };
  private filter = '';
  private limit = PAGE;
  /** What the history was last asked for, and whether any answer has come. */
  private asked = '';
  private loaded = false;
  private mode = '';

  constructor(
    private readonly scenes: SceneFeed,
    private readonly monitor: MonitorLink,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.subscription = vscode.Disposable.from(
      scenes.onDidChange(() => this.draw()),
      this.view.onDidChangeVisibility(() => this.draw()),
      this.view,
    );
  }

  async askForFilter(): Promise<void> {
    const prompt = "Text to find in a run's name, id, harness, folder or ending";
    const filter = await vscode.window.showInputBox({ title: 'Filter Runs', prompt, value: this.filter });
    if (filter === undefined) return;
    this.setFilter(filter.trim());
    await vscode.commands.executeCommand('stallwatch.runs.focus');
  }

  setFilter(filter: string): void {
    this.filter = filter;
    this.limit = PAGE;
    this.view.description = filter && `matching "${filter}"`;
    this.draw();
  }

  showMore(): void {
    this.limit += PAGE;
    this.draw();
  }

  dispose(): void {
    this.subscription.dispose();
  }

  private draw(): void {
    const scene = this.scenes.current();
    const value = withoutJoinedLoops(scene.runs).filter((run) => concernOf(run, scene)).length;
    this.view.badge = { value, tooltip: `${value} to look at` };
    if (!this.view.visible) return;
    const { state } = scene.link;
    const lost = state === 'failed' || state === 'reconnecting';
    if (state === 'connected') void this.loadHistory();
    this.setMode(lost ? 'lost' : !this.loaded ? 'loading' : this.filter ? 'filtered' : 'all');
    // The editor holds back a redraw that closely follows another, so the first waits for the history.
    if (lost || this.loaded) this.provider.show(lost ? [] : rowsOf(scene, this.history, this.filter));
  }

  /** The mode picks the welcome text of an empty view, and the filter's button. */
  private setMode(mode: string): void {
    if (mode !== this.mode) void vscode.commands.executeCommand('setContext', 'stallwatch.tree', (this.mode = mode));
  }

  private async loadHistory(): Promise<void> {
    const { filter, limit } = this;
    const question = JSON.stringify([this.monitor.snapshot.historyVersion, filter, limit]);
    if (question === this.asked) return;
    this.asked = question;
    try {
      const { runs, problems } = await this.monitor.request('history', { limit: limit + 1, offset: 0, filter });
      if (question !== this.asked) return;
      for (const problem of problems) this.log.warn(problem);
      this.history = { runs: runs.slice(0, limit), more: runs.length > limit };
      this.loaded = true;
      this.draw();
    } catch (error) {
      this.asked = '';
      this.loaded = true;
      this.log.error(`The history cannot be read: ${messageOf(error)}`);
    }
  }
}
