// Servers that a run may happen to start, and on which the user's own work may come to depend.
// Any process can take any name, so a name only says what to check: its program, and that others can reach it.
import { basename } from 'node:path';
import { listensOn } from './listeners';
import type { ProcessInfo } from './process-reader';
import { HAS_PROC, reader } from './processes';

const EDITOR =
  /^(code(-insiders|-oss|-server)?|(vs)?codium|cursor|windsurf|zed(-editor)?|sublime_text|gvim|gedit|kate|idea)$/i;
const BROWSER =
  /^((google[ -])?chrome|chromium(-browser?)?|firefox(-bin|-esr)?|msedge|microsoft edge|brave( browser)?|safari|opera|vivaldi(-bin)?)$/i;
/** The first program that needs one starts it, and it then holds keys or a bus for the whole login. Linux cuts names short. */
const AGENT = /^((gpg|ssh)-agent|dirmngr|keyboxd|gnome-keyring-d(aemon)?|kwalletd\d?|dbus-daemon)$/;
const GIT_CACHE = /^git(-credential-.*)?$/;

export function isSharedServer(info: ProcessInfo, argv: () => string[]): boolean {
  const kind = claimedKind(info, argv);
  return kind !== null && bearsOut(info, kind);
}

/** What it is by its name and arguments. */
export function claimedKind({ name, leader, ppid }: ProcessInfo, argv: () => string[]): 'server' | 'windowed' | null {
  const says = (pattern: RegExp) => pattern.test(argv().join(' '));
  const serverIf = (sure: boolean) => (sure ? 'server' : null);
  // Only on Linux does the server rename itself. Elsewhere it is the tmux that has daemonised.
  if (name === 'tmux: server' || (name === 'tmux' && leader && ppid === 1)) return 'server';
  if (/^screen$/i.test(name)) return serverIf(says(/^SCREEN/));
  if (name === 'zellij') return serverIf(says(/ --server\b/));
  if (name === 'ssh') return serverIf(says(/\[mux\]|^\S+( -\w+)* -\w*M| -o ?ControlMaster[= ](yes|auto)/));
  if (/^emacs/i.test(name)) return serverIf(says(/ --(bg-|fg-)?daemon/));
  // One that is kept in the foreground is its parent's own.
  if (AGENT.test(name)) return serverIf(leader);
  if (GIT_CACHE.test(name)) return serverIf(says(/^\S*git[ -]credential-cache--daemon /));
  if (name === 'Electron') return says(/Visual Studio Code/) ? 'windowed' : null;
  // A helper process shares its browser's fate, and a headless browser is the run's own tool.
  return (EDITOR.test(name) || BROWSER.test(name)) && !says(/ (--?headless|--type=|-contentproc)/) ? 'windowed' : null;
}

function bearsOut({ pid, name }: ProcessInfo, kind: 'server' | 'windowed'): boolean {
  const program = reader.executable(pid);
  // ssh-agent and screen hide their program and descriptors from their own user, as no script can.
  if (program === null) return true;
  if (!basename(program).toLowerCase().includes(stemOf(name)) && !isLaunchedBy(name, basename(program))) return false;
  if (!HAS_PROC || listensOn(pid, ['unix'])) return true;
  const { DISPLAY, WAYLAND_DISPLAY } = kind === 'windowed' ? reader.environment(pid) : {};
  return !!(DISPLAY || WAYLAND_DISPLAY) && reader.openFiles(pid).some((file) => file.startsWith('socket:'));
}

function stemOf(name: string): string {
  return /[a-z]*/.exec(name.toLowerCase())?.[0] ?? '';
}

/** Programs that are known by the name of a link to them. */
function isLaunchedBy(name: string, program: string): boolean {
  return name === 'gvim' ? /^vim/.test(program) : BROWSER.test(name) && BROWSER.test(program);
}
