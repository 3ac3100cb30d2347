import { homedir } from 'node:os';
import * as vscode from 'vscode';
import type { ReportedRun } from '../../core/present/report';
import type { Cli } from '../backend/cli';
import type { SceneFeed } from '../scene-feed';
import { pageHtml } from './page-html';
import { ReportPanel } from './panel';

const VIEW_TYPE = 'stallwatch.report';

/** Opens reports, one panel for each run, and exports them. */
export class Reports implements vscode.Disposable {
  private readonly panels = new Map<string, vscode.WebviewPanel>();
  private readonly serializer = vscode.window.registerWebviewPanelSerializer(VIEW_TYPE, {
    deserializeWebviewPanel: async (panel, id: unknown) => {
      // A window that closed abruptly may have saved the tab before its page said which run it shows.
      if (typeof id === 'string') this.fill(panel, id, await this.html(id));
      else panel.dispose();
    },
  });

  constructor(
    private readonly extension: vscode.Uri,
    private readonly cli: Cli,
    private readonly scenes: SceneFeed,
  ) {}

  async show(id: string): Promise<void> {
    const html = await this.html(id);
    const open = this.panels.get(id);
    const options = { enableFindWidget: true, retainContextWhenHidden: true };
    if (open) open.reveal();
    else this.fill(vscode.window.createWebviewPanel(VIEW_TYPE, 'Report', vscode.ViewColumn.Active, options), id, html);
  }

  async export(id: string): Promise<void> {
    const formats = [
      { label: 'Markdown', extension: 'md' },
      { label: 'JSON', extension: 'json' },
    ];
    const format = await vscode.window.showQuickPick(formats, { title: 'Export Report' });
    if (!format) return;
    const json = await this.read(id);
    const folder = vscode.workspace.workspaceFolders?.[0]?.uri ?? vscode.Uri.file(homedir());
    const target = await vscode.window.showSaveDialog({
      defaultUri: vscode.Uri.joinPath(folder, `stallwatch-${id}.${format.extension}`),
      filters: { [format.label]: [format.extension] },
    });
    if (!target) return;
    const { reportAsMarkdown } = await import('./markdown');
    const markdown = () => Buffer.from(reportAsMarkdown(JSON.parse(json.toString()) as ReportedRun, Date.now()));
    await vscode.workspace.fs.writeFile(target, format.extension === 'md' ? markdown() : json);
    await vscode.commands.executeCommand('vscode.open', target);
  }

  dispose(): void {
    this.serializer.dispose();
  }

  /** Through the CLI, whose output can go to the page unparsed. A long run's report is megabytes. */
  private read(id: string): Promise<Buffer> {
    return this.cli.output(['show', '--json', '--', id]);
  }

  private html(id: string): Promise<string> {
    return pageHtml(vscode.Uri.joinPath(this.extension, 'dist').fsPath, id);
  }

  private fill(panel: vscode.WebviewPanel, id: string, html: string): void {
    panel.iconPath = vscode.Uri.joinPath(this.extension, 'media', 'icon.png');
    const report = new ReportPanel(panel, id, html, this.scenes, () => this.read(id));
    this.panels.set(id, panel);
    panel.onDidDispose(() => {
      this.panels.delete(id);
      report.dispose();
    });
  }
}
