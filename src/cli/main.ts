// The `stallwatch` command, and the entry point of controllers and the monitor. Each part is loaded only when it is used.
import { writeSync } from 'node:fs';
import { version } from '../../package.json';
import { EXIT } from '../core/model/ending';
import { UserError } from '../core/model/errors';
import { ATTACH_COMMAND, awaitTask, LAUNCH_COMMAND } from '../protocol/helpers';
import { holdCode } from '../system/own-code';
import { MONITOR_COMMAND, RELAY_COMMAND, takeOwnName } from '../system/own-name';

const HELPERS = new Map<string, (id: string) => Promise<void>>([
  [MONITOR_COMMAND, async () => (await (await import('./readers')).loadMonitor()).serve(version)],
  [RELAY_COMMAND, async () => (await import('../controller/relay')).serveRelay()],
  [LAUNCH_COMMAND, async () => (await import('../controller/launch')).launchDetached()],
  [ATTACH_COMMAND, async (id) => (await import('../controller/attach')).attach(id, await awaitTask())],
]);

async function main(args: string[]): Promise<number> {
  const [command = '', id = ''] = args;
  const helper = HELPERS.get(command);
  takeOwnName(helper ? args : [command]);
  if (!helper) return (await import('./program')).runProgram();
  holdCode();
  await helper(id);
  return 0;
}

// Node would answer it by opening its debugger to every user of the machine.
if (process.platform !== 'win32') process.on('SIGUSR1', () => undefined);

main(process.argv.slice(2)).then(
  (code) => process.exit(code),
  (error: unknown) => {
    const text = error instanceof Error ? (error instanceof UserError ? error.message : error.stack) : String(error);
    writeSync(2, `stallwatch: ${text ?? ''}\n`);
    process.exit(EXIT.failure);
  },
);
