import * as vscode from 'vscode';
import { plainText } from '../../core/model/text';
import type { Row } from './rows';

const ROOT = '';

/**
 * Serves rows to a tree view, and redraws only those that changed. An element is the path of keys to its row, so a
 * command finds its run or process in the last part.
 */
export class RowProvider implements vscode.TreeDataProvider<string> {
  private readonly changed = new vscode.EventEmitter<string[] | undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  private top: Row[] = [];
  /** The rows that the view has asked for, by their parent. */
  private readonly served = new Map<string, Row[]>();

  show(rows: Row[]): void {
    this.top = rows;
    const changed: string[] = [];
    if (!this.reconcile(ROOT, rows, changed)) this.changed.fire(undefined);
    else if (changed.length > 0) this.changed.fire(changed);
  }

  getChildren(path = ROOT): string[] {
    if (path === ROOT) this.served.clear();
    const rows = path === ROOT ? this.top : (this.find(path)?.children?.() ?? []);
    this.served.set(path, rows);
    return rows.map(({ key }) => `${path}/${key}`);
  }

  getTreeItem(path: string): vscode.TreeItem {
    const { key, label, description, tooltip, icon, actions, command, expanded, children } = this.find(path) ?? {};
    const { None, Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
    const item = new vscode.TreeItem(plainText(label ?? ''), children ? (expanded ? Expanded : Collapsed) : None);
    return Object.assign(item, {
      id: path,
      description: description && plainText(description),
      tooltip: tooltip?.map((line) => plainText(line, 500)).join('\n'),
      iconPath: icon && new vscode.ThemeIcon(icon.id, icon.color ? new vscode.ThemeColor(icon.color) : undefined),
      contextValue: actions?.join(' '),
      command: command ? { title: '', command: `stallwatch.${command}`, arguments: [key] } : undefined,
    });
  }

  private find(path: string): Row | undefined {
    const cut = path.lastIndexOf('/');
    return this.served.get(path.slice(0, cut))?.find(({ key }) => key === path.slice(cut + 1));
  }

  /** Takes in the new rows and lists those that look different. False if any came, went or moved. */
  private reconcile(parent: string, rows: Row[], changed: string[]): boolean {
    const before = this.served.get(parent);
    if (before?.length !== rows.length || rows.some(({ key }, index) => key !== before[index]?.key)) return false;
    this.served.set(parent, rows);
    return rows.every((row, index) => {
      const path = `${parent}/${row.key}`;
      if (JSON.stringify(row) !== JSON.stringify(before[index])) changed.push(path);
      return !this.served.has(path) || this.reconcile(path, row.children?.() ?? [], changed);
    });
  }
}
