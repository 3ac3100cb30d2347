import * as vscode from 'vscode';
import { messageOf, UserError } from '../../core/model/errors';
import { plainText } from '../../core/model/text';
import { asMessage } from '../escape';

/** Its argument is the text that the command was given, if it was given text. */
export type Handler = (argument?: string) => unknown;

/** Registers each handler as `stallwatch.<key>`, and tells the user why one failed. */
export function registerCommands(log: vscode.LogOutputChannel, handlers: Record<string, Handler>): vscode.Disposable {
  const commands = Object.entries(handlers).map(([name, handler]) =>
    vscode.commands.registerCommand(`stallwatch.${name}`, async (argument: unknown) => {
      try {
        await handler(typeof argument === 'string' ? argument : undefined);
      } catch (error) {
        log.error(`${name}:`, error instanceof UserError ? plainText(error.message, 1000) : error);
        void vscode.window.showErrorMessage(asMessage(messageOf(error)));
      }
    }),
  );
  return vscode.Disposable.from(...commands);
}
