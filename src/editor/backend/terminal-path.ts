import { delimiter, join } from 'node:path';
import * as vscode from 'vscode';
import { messageOf } from '../../core/model/errors';
import { PATHS } from '../../store/paths';
import { asShellWord } from '../escape';
import type { Cli } from './cli';
import { writeWhole } from './write-whole';

const KEY = 'onTerminalPath';
const FOLDER = join(PATHS.bin, 'path');

/** Puts `stallwatch` on the PATH of the editor's terminals, and keeps it pointing at this version. */
export class TerminalPath {
  constructor(
    private readonly cli: Cli,
    private readonly context: vscode.ExtensionContext,
    log: vscode.LogOutputChannel,
  ) {
    this.apply().catch((error: unknown) => log.error(`stallwatch is not on the PATH: ${messageOf(error)}`));
  }

  async set(on: boolean): Promise<void> {
    await this.context.globalState.update(KEY, on);
    await this.apply();
    void vscode.window.showInformationMessage(
      `New terminals ${on ? 'have' : 'no longer have'} the stallwatch command.`,
    );
  }

  private async apply(): Promise<void> {
    const variables = this.context.environmentVariableCollection;
    if (!this.context.globalState.get(KEY)) {
      variables.clear();
      return;
    }
    const { node, script } = await this.cli.program();
    const sh = `#!/bin/sh\nELECTRON_RUN_AS_NODE=1 exec ${asShellWord(node)} ${asShellWord(script)} "$@"\n`;
    await writeWhole(join(FOLDER, 'stallwatch'), sh);
    if (process.platform === 'win32') {
      const command = `"${node}" "${script}"`.replaceAll('%', '%%');
      await writeWhole(
        join(FOLDER, 'stallwatch.cmd'),
        `@setlocal\r\n@set ELECTRON_RUN_AS_NODE=1\r\n@${command} %*\r\n`,
      );
    }
    variables.description = 'Adds the `stallwatch` command';
    variables.append('PATH', delimiter + FOLDER);
  }
}
