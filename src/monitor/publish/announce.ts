// The ways out of the monitor that need no editor: the desktop's notifications and the user's `onAlert` command.
import { execFile, spawn } from 'node:child_process';
import { homedir } from 'node:os';
import type { Notice } from '../../protocol/messages';
import { HOME } from '../../store/paths';
import { userEnvironment } from '../../system/environment';
import { attempt } from '../../system/files';
import type { Problems } from '../server/problems';

const ON_ALERT_PATIENCE = 60_000;

const WINDOWS_BALLOON = `Add-Type -AssemblyName System.Windows.Forms, System.Drawing
  $icon = [Windows.Forms.NotifyIcon]@{ Icon = [Drawing.SystemIcons]::Information; Visible = $true }
  $icon.ShowBalloonTip(8000, 'Stallwatch', $env:STALLWATCH_TEXT, 'Info'); Start-Sleep 8; $icon.Dispose()`;

/** Does nothing where there is no desktop. The text is only ever an argument or a variable, never part of a script. */
export function notifyDesktop(text: string): void {
  const run = (command: string, args: string[]) =>
    execFile(
      command,
      args,
      { env: { ...process.env, STALLWATCH_TEXT: text }, timeout: 15_000, windowsHide: true },
      () => undefined,
    );
  if (process.platform === 'win32')
    run('powershell.exe', ['-NoProfile', '-NonInteractive', '-Command', WINDOWS_BALLOON]);
  else if (process.platform === 'darwin') {
    run('osascript', [
      '-e',
      'on run argv',
      '-e',
      'display notification (item 1 of argv) with title "Stallwatch"',
      '-e',
      'end run',
      '--',
      text,
    ]);
  } else if (['DISPLAY', 'WAYLAND_DISPLAY'].some((name) => process.env[name])) {
    // The body is read as markup, and for backslash escapes.
    const body = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;').replaceAll('\\', '\\\\');
    run('notify-send', ['--app-name=Stallwatch', '--', 'Stallwatch', body]);
  }
}

/** Gives the command the alert, with its run, as JSON on stdin. */
export function runOnAlert(command: string, { alert, run }: Notice, problems: Problems): void {
  const child = spawn(command, {
    shell: true,
    cwd: homedir(),
    env: { ...userEnvironment(), STALLWATCH_HOME: HOME },
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: process.platform !== 'win32',
    windowsHide: true,
  });
  // Our own child, and not yet reaped, so its group is still its own.
  const timer = setTimeout(
    () => attempt(() => child.pid && process.kill(-child.pid, 'SIGKILL')) ?? child.kill(),
    ON_ALERT_PATIENCE,
  );
  const report = (failure: string | null) => {
    clearTimeout(timer);
    problems.set('onAlert', failure ? [`The onAlert command failed (${failure}).`] : []);
  };
  child.on('error', (error) => report(error.message));
  child.on('exit', (code, signal) => report(code === 0 ? null : (signal ?? `exit code ${code ?? ''}`)));
  // A command need not read it.
  child.stdin.on('error', () => undefined).end(`${JSON.stringify({ ...alert, run })}\n`);
}
