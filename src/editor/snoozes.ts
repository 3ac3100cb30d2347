import type * as vscode from 'vscode';
import { MINUTE } from '../core/model/duration';

const KEY = 'snoozedUntil';
const LENGTH = 30 * MINUTE;

/** The runs that the user does not want to hear of for a while. All windows share the storage. */
export class Snoozes {
  constructor(private readonly storage: vscode.Memento) {}

  has(id: string): boolean {
    return (this.read()[id] ?? 0) > Date.now();
  }

  async set(id: string, snoozed: boolean): Promise<void> {
    const all = Object.entries({ ...this.read(), [id]: snoozed ? Date.now() + LENGTH : 0 });
    await this.storage.update(KEY, Object.fromEntries(all.filter(([, until]) => until > Date.now())));
  }

  private read(): Record<string, number> {
    return this.storage.get(KEY, {});
  }
}
