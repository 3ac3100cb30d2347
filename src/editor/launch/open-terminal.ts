import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as vscode from 'vscode';
import type { Program } from '../../protocol/helpers';

const SCRIPT = [
  // The editor starts a terminal's program again when it restores a window. Only the first start finds the ticket.
  'rm -- "$0" 2>/dev/null || exit 0',
  // Ctrl+C is for the harness.
  'trap : INT QUIT',
  '"$@"',
  // Otherwise the terminal would close with the output, and raise an error for any code but 0.
  String.raw`printf '\n[Ended with code %s. Enter closes this terminal.]' $?`,
  'read -r _',
  'exit 0',
].join('; ');

/** Runs the CLI once in a new terminal. No argument passes through a shell's parser. */
export async function openTerminal({ node, script }: Program, args: string[], options: vscode.TerminalOptions) {
  const show = (shell: vscode.TerminalOptions) =>
    vscode.window.createTerminal({ ...options, ...shell, iconPath: new vscode.ThemeIcon('pulse') }).show();
  if (process.platform === 'win32') {
    show({ shellPath: node, shellArgs: [script, ...args], isTransient: true });
    return;
  }
  const ticket = join(tmpdir(), `stallwatch-ticket-${crypto.randomUUID()}`);
  await writeFile(ticket, '', { flag: 'wx', mode: 0o600 });
  show({ shellPath: '/bin/sh', shellArgs: ['-c', SCRIPT, ticket, node, script, ...args] });
}
