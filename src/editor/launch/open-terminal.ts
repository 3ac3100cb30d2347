import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as vscode from 'vscode';
import { asLabel, asShellWord } from '../escape';

interface TerminalRun {
  name: string;
  command: string[];
  cwd: string;
  env: Record<string, string>;
}

/**
 * Runs a command in a new terminal, from a private script that deletes itself. The editor would expand `${…}` in a
 * terminal's own arguments, store them, and run them again when it restores the window.
 */
export async function openTerminal({ name, command, cwd, env }: TerminalRun): Promise<void> {
  const options = { name: asLabel(name), cwd, iconPath: new vscode.ThemeIcon('pulse') };
  if (process.platform === 'win32') {
    const [shellPath, ...shellArgs] = command;
    vscode.window.createTerminal({ ...options, shellPath, shellArgs, env, isTransient: true }).show();
    return;
  }
  const path = join(tmpdir(), `stallwatch-${crypto.randomUUID()}.sh`);
  await writeFile(path, scriptFor(command, env), { flag: 'wx', mode: 0o600 });
  const shellArgs = ['-c', '[ -O "$0" ] && . "$0"; exit 0', path];
  vscode.window.createTerminal({ ...options, shellPath: '/bin/sh', shellArgs }).show();
}

function scriptFor(command: string[], env: Record<string, string>): string {
  return [
    'rm -- "$0"',
    ...Object.entries(env).map(([key, value]) => `export ${asShellWord(`${key}=${value}`)}`),
    // Ctrl+C is for the harness.
    'trap : INT QUIT',
    command.map(asShellWord).join(' '),
    // Otherwise the terminal would close with the output, and raise an error for any code but 0.
    String.raw`printf '\n[Ended with code %s. Enter closes this terminal.]' $?`,
    'read -r _',
  ].join('\n');
}
