// The environment of what Stallwatch starts for itself. It outlives whoever started it and serves every run, so it gets
// only what describes the user and their desktop: no keys, no options for Node, no project's PATH.
import { homedir } from 'node:os';
import { delimiter, dirname, isAbsolute, join } from 'node:path';
import { statOf } from './files';
import type { Environment } from './process-reader';

const USER = /^(HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_[A-Z]+|TZ|TMPDIR)$/;
const DESKTOP =
  /^((WAYLAND_)?DISPLAY|XAUTHORITY|DBUS_SESSION_BUS_ADDRESS|XDG_(RUNTIME_DIR|CURRENT_DESKTOP|SESSION_TYPE|[A-Z]+_(HOME|DIRS)))$/;
const WINDOWS =
  /^(System(Root|Drive)|windir|ComSpec|PATHEXT|PSModulePath|TE?MP|USER(NAME|PROFILE|DOMAIN)|HOME(DRIVE|PATH)|(LOCAL)?APPDATA|Program(Data|Files.*))$/i;

/** The programs that a helper runs, which a system may keep anywhere. */
const TOOLS = ['ps', 'lsof', 'ss', 'prlimit', 'notify-send'];

/** For the user's own commands, such as `onAlert`. */
export function userEnvironment(): Environment {
  const isKept = (name: string) =>
    USER.test(name) || DESKTOP.test(name) || (process.platform === 'win32' && WINDOWS.test(name));
  // cron and ssh name no desktop, and the desktop's bus is found through this folder.
  const runtime = `/run/user/${process.getuid?.() ?? ''}`;
  return {
    ...(process.platform === 'linux' && statOf(runtime) && { XDG_RUNTIME_DIR: runtime }),
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => isKept(name))),
    PATH: usualFolders().join(delimiter),
  };
}

export function helperEnvironment(): Environment {
  // Some builds of Node do not start without the second.
  const { STALLWATCH_READER, LD_LIBRARY_PATH, PATH = '' } = process.env;
  const given = PATH.split(delimiter).filter(isAbsolute);
  const found = new Set(TOOLS.map((tool) => given.find((folder) => statOf(join(folder, tool)))));
  const folders = new Set([...given.filter((folder) => found.has(folder)), ...usualFolders()]);
  return { ...userEnvironment(), STALLWATCH_READER, LD_LIBRARY_PATH, PATH: [...folders].join(delimiter) };
}

function usualFolders(): string[] {
  const node = dirname(process.execPath);
  if (process.platform === 'win32') {
    const system = join(process.env.SystemRoot ?? 'C:\\Windows', 'System32');
    return [system, dirname(system), join(system, 'WindowsPowerShell', 'v1.0'), node];
  }
  const own = ['bin', '.local/bin', '.nix-profile/bin'].map((folder) => join(homedir(), folder));
  const packages = ['/opt/homebrew/bin', '/usr/local/bin', '/run/current-system/sw/bin'];
  return [...own, ...packages, '/usr/bin', '/bin', '/usr/sbin', '/sbin', '/snap/bin', node];
}
