import * as vscode from 'vscode';
import { SECOND } from '../../core/model/duration';
import { messageOf } from '../../core/model/errors';
import { plainText } from '../../core/model/text';
import type { SceneFeed } from '../scene-feed';
import { PAGE_ACTIONS, type ToPage } from './messages';

/** A live report is read again this often, and a slow one less often. */
const REFRESH_EVERY = 2 * SECOND;

/** Keeps one run's page supplied with its report, for as long as the run is live and the page is in view. */
export class ReportPanel implements vscode.Disposable {
  private readonly subscription: vscode.Disposable;
  private latest: Promise<ToPage>;
  /** Whether the run may have changed since `latest` was asked for. */
  private stale = true;
  private nextRead = Infinity;
  private disposed = false;

  constructor(
    private readonly panel: vscode.WebviewPanel,
    private readonly id: string,
    html: string,
    private readonly scenes: SceneFeed,
    private readonly readJson: () => Promise<Buffer>,
  ) {
    panel.webview.options = { enableScripts: true, localResourceRoots: [] };
    panel.webview.html = html;
    const listener = panel.webview.onDidReceiveMessage((message) => this.receive(message));
    const timer = setInterval(() => this.refresh(), REFRESH_EVERY / 4);
    this.subscription = vscode.Disposable.from(listener, { dispose: () => clearInterval(timer) });
    this.latest = this.read();
    // The editor holds a message until the page has loaded, so the report travels while it does.
    void this.post();
  }

  dispose(): void {
    this.disposed = true;
    this.subscription.dispose();
  }

  private receive(message: unknown): void {
    const action = PAGE_ACTIONS.find((name) => name === message);
    if (action) void vscode.commands.executeCommand(`stallwatch.${action}`, this.id);
    else if (message === 'resend') void this.post();
    else if (typeof message === 'object' && message && 'name' in message) {
      this.panel.title = `Report: ${plainText(String(message.name), 40)}`;
    }
  }

  private refresh(): void {
    this.stale ||= this.scenes.current().runs.some(({ id }) => id === this.id);
    if (!this.stale || !this.panel.visible || performance.now() < this.nextRead) return;
    this.latest = this.read();
    void this.post();
  }

  private async read(): Promise<ToPage> {
    const scene = this.scenes.current();
    const run = scene.runs.find(({ id }) => id === this.id);
    const began = performance.now();
    this.stale = run !== undefined || scene.link.state !== 'connected';
    this.nextRead = Infinity;
    try {
      // A copy, as the editor sends only a plain Uint8Array as bytes.
      return {
        type: 'report',
        json: new Uint8Array(await this.readJson()),
        hasTerminal: !!run && scene.hasTerminal(run),
      };
    } catch (error) {
      return { type: 'failure', message: messageOf(error) };
    } finally {
      this.nextRead = began + Math.max(REFRESH_EVERY, 10 * (performance.now() - began));
    }
  }

  private async post(): Promise<void> {
    const message = await this.latest;
    if (!this.disposed) await this.panel.webview.postMessage(message);
  }
}
