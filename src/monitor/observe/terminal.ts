import type { ProcessInfo } from '../../system/process-reader';
import { isShell, reader } from '../../system/processes';

/**
 * The terminal of a process that was started at a shell's prompt. That one stays when the process exits by itself,
 * where one that was opened for the command closes with it.
 */
export function findPromptTerminal({ pid, sid }: ProcessInfo): string | null {
  const shell = sid && sid !== pid ? reader.argv(sid) : [];
  const hasCommand = shell
    .slice(1)
    .some((arg, index) => /^-\w*c/.test(arg) || (!arg.startsWith('-') && !/file$/.test(shell[index] ?? '')));
  const device = isShell(shell) && !hasCommand ? reader.stream(pid, 1) : null;
  return device?.startsWith('/dev/pts/') ? device : null;
}
