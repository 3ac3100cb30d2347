import * as vscode from 'vscode';
import { SECOND } from '../core/model/duration';
import type { Run } from '../core/model/run';
import { isUnder } from '../store/paths';
import type { MonitorLink } from './backend/monitor-link';
import type { Scene } from './scene';
import type { Snoozes } from './snoozes';
import type { Terminals } from './terminals';

/** Gives a new scene on each snapshot, and each second while there are runs, so that countdowns tick. */
export class SceneFeed implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<Scene>();
  readonly onDidChange = this.changed.event;
  private readonly subscription: vscode.Disposable;
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly monitor: MonitorLink,
    private readonly terminals: Terminals,
    private readonly snoozes: Snoozes,
  ) {
    this.subscription = monitor.onDidChange(() => this.refresh());
  }

  current(): Scene {
    const { link, snapshot, folders } = this.monitor;
    const hasTerminal = (run: Run) => this.terminals.of(run) !== undefined;
    return {
      link,
      runs: snapshot.runs,
      problems: snapshot.problems,
      now: Date.now(),
      isHere: (run) => folders.length === 0 || hasTerminal(run) || folders.some((folder) => isUnder(run.cwd, folder)),
      hasTerminal,
      isSnoozed: (run) => this.snoozes.has(run.id),
    };
  }

  refresh(): void {
    clearTimeout(this.timer);
    const scene = this.current();
    if (scene.runs.length > 0) this.timer = setTimeout(() => this.refresh(), SECOND - (scene.now % SECOND));
    this.changed.fire(scene);
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.subscription.dispose();
    this.changed.dispose();
  }
}
