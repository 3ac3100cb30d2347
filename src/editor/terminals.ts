import * as vscode from 'vscode';
import type { Run } from '../core/model/run';

/** Finds which of this window's terminals a run is in. */
export class Terminals implements vscode.Disposable {
  private readonly byPid = new Map<number | null, vscode.Terminal>();
  private readonly subscription = vscode.Disposable.from(
    vscode.window.onDidOpenTerminal((terminal) => void this.add(terminal)),
    vscode.window.onDidCloseTerminal((closed) => {
      for (const [pid, terminal] of this.byPid) if (terminal === closed) this.byPid.delete(pid);
    }),
    // A task may reuse a terminal, for a process with another pid.
    vscode.tasks.onDidStartTaskProcess(() => this.addAll()),
  );

  constructor() {
    this.addAll();
  }

  of(run: Run): vscode.Terminal | undefined {
    if (run.detached) return undefined;
    return [run.pid, run.controllerPid, ...run.ancestors].map((pid) => this.byPid.get(pid)).find(Boolean);
  }

  dispose(): void {
    this.subscription.dispose();
  }

  private addAll(): void {
    for (const terminal of vscode.window.terminals) void this.add(terminal);
  }

  private async add(terminal: vscode.Terminal): Promise<void> {
    const pid = await terminal.processId;
    if (pid && !terminal.exitStatus) this.byPid.set(pid, terminal);
  }
}
