import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { Sandbox } from '../../../scripts/editor/sandbox.mjs';

/** The host serves this module to `require` only. */
export const vscode = createRequire(import.meta.url)('vscode');
export const sandbox = new Sandbox(dirname(process.env.STALLWATCH_HOME));
export const extension = vscode.extensions.getExtension('stallwatch.stallwatch');
await extension.activate();

export function command(name, ...args) {
  return vscode.commands.executeCommand(`stallwatch.${name}`, ...args);
}

export function setSetting(key, value) {
  return vscode.workspace.getConfiguration('stallwatch').update(key, value, vscode.ConfigurationTarget.Global);
}
