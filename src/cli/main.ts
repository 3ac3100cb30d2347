// The `stallwatch` command, and the entry point of controllers and the monitor. Each part is loaded only when it is used.
import { writeSync } from 'node:fs';
import { version } from '../../package.json';
import { EXIT } from '../core/model/ending';
import { UserError } from '../core/model/errors';
import { ATTACH_COMMAND, LAUNCH_COMMAND } from '../protocol/helpers';
import { MONITOR_COMMAND } from '../system/markers';

async function main([command, id = '']: string[]): Promise<number> {
  if (command === MONITOR_COMMAND) await (await (await import('./readers')).loadMonitor()).serve(version);
  else if (command === LAUNCH_COMMAND) await (await import('../controller/launch')).launchDetached();
  else if (command === ATTACH_COMMAND) await (await import('../controller/attach')).attach(id);
  else return (await import('./program')).runProgram();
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
