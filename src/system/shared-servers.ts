// Servers that a run may happen to start, and in which the user's own work may come to live.
import type { ProcessInfo } from './process-reader';

const EDITOR =
  /^(code(-insiders|-oss|-server)?|(vs)?codium|cursor|windsurf|zed(-editor)?|sublime_text|gvim|gedit|kate|idea)$/i;
const BROWSER =
  /^((google[ -])?chrome|chromium(-browser?)?|firefox(-bin|-esr)?|msedge|microsoft edge|brave( browser)?|safari|opera|vivaldi(-bin)?)$/i;

export function isSharedServer({ name, leader, ppid }: ProcessInfo, argv: () => string[]): boolean {
  const says = (pattern: RegExp) => pattern.test(argv().join(' '));
  // Only on Linux does the server rename itself. Elsewhere it is the tmux that has daemonised.
  if (name === 'tmux: server' || (name === 'tmux' && leader && ppid === 1)) return true;
  if (/^screen$/i.test(name)) return says(/^SCREEN/);
  if (name === 'zellij') return says(/ --server\b/);
  if (name === 'ssh') return says(/\[mux\]|^\S+( -\w+)* -\w*M| -o ?ControlMaster[= ](yes|auto)/);
  if (/^emacs/i.test(name)) return says(/ --(bg-|fg-)?daemon/);
  if (name === 'Electron') return says(/Visual Studio Code/);
  // A helper process shares its browser's fate, and a headless browser is the run's own tool.
  return (EDITOR.test(name) || BROWSER.test(name)) && !says(/ (--?headless|--type=|-contentproc)/);
}
