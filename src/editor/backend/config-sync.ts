import { setImmediate } from 'node:timers/promises';
import * as vscode from 'vscode';
import { messageOf } from '../../core/model/errors';
import type { SettingName } from '../../core/model/settings';
import { asMessage } from '../escape';

const KEY = 'writtenSettings';

/**
 * Copies the user's own settings to config.json. A key is removed only if it came from a setting that has since been
 * reset, so what the user wrote there by hand stays.
 */
export function syncConfig(storage: vscode.Memento, log: vscode.LogOutputChannel): vscode.Disposable {
  async function write(): Promise<void> {
    // Loaded after activation, to keep that short.
    await setImmediate();
    const { SETTING_NAMES } = await import('../../core/model/settings');
    const settings = vscode.workspace.getConfiguration('stallwatch');
    const valueOf = (name: SettingName) => settings.inspect(name)?.globalValue;
    const set = SETTING_NAMES.filter((name) => name !== 'traces' && valueOf(name) !== undefined);
    const names = [...storage.get<SettingName[]>(KEY, []), ...set];
    if (names.length === 0) return;
    try {
      const { updateConfig } = await import('../../store/config');
      updateConfig(Object.fromEntries(names.map((name) => [name, valueOf(name)])));
      void storage.update(KEY, set);
    } catch (error) {
      const message = `Your settings are not in force: ${messageOf(error)}`;
      log.error(message);
      void vscode.window.showWarningMessage(asMessage(message));
    }
  }
  void write();
  return vscode.workspace.onDidChangeConfiguration((change) => {
    if (change.affectsConfiguration('stallwatch')) void write();
  });
}
