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

/** The terminal is held open at the end, or it would close with the output and raise an error for any code but 0. */
function scriptFor(command: string[], env: Record<string, string>): string {
  return String.raw`rm -- "$0"
${Object.entries(env)
  .map(([key, value]) => `export ${asShellWord(`${key}=${value}`)}`)
  .join('\n')}
# Ctrl+C and Ctrl+Z are for the harness.
trap : INT QUIT
set -m
${command.map(asShellWord).join(' ')}
code=$?
while [ $code -gt 128 ] && kill -l $code 2>/dev/null | grep -qE 'TSTP|STOP'; do
  printf '\n[Suspended. Enter resumes it.]'
  read -r _
  fg >/dev/null
  code=$?
done
printf '\n[Ended with code %s. Enter closes this terminal.]' $code
read -r _`;
}
