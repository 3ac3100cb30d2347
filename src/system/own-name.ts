// Agents end stray servers with `pkill node`, or with `pkill -f` and a word that our command line could have.
import { writeFileSync } from 'node:fs';
import { attempt } from './files';
import { HAS_PROC, reader } from './processes';

const NAME = 'stallwatch';

/** The CLI's arguments that make it a helper which serves more than the run that happens to start it. */
export const MONITOR_COMMAND = '__monitor';
export const RELAY_COMMAND = '__relay';

/** Names this process `stallwatch`, with `words` for all of its arguments. */
export function takeOwnName(words: string[]): void {
  // There, it is the console's title.
  if (process.platform === 'win32') return;
  process.title = [NAME, ...words].join(' ');
  if (process.platform === 'linux') attempt(() => writeFileSync('/proc/self/comm', NAME));
}

/** Whether a process is the monitor or a relay. A title is one argument, where one that has yet to take it has several. */
export function isService(pid: number, argv: string[]): boolean {
  if (![MONITOR_COMMAND, RELAY_COMMAND].includes(argv.at(-1)?.split(' ').at(-1) ?? '')) return false;
  const env = HAS_PROC ? reader.environment(pid) : null;
  return !env || ('STALLWATCH_HOME' in env && 'ELECTRON_RUN_AS_NODE' in env);
}
