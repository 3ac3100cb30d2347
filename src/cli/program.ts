// The commands and their options.
import { Command, CommanderError, Option } from 'commander';
import { version } from '../../package.json';
import { EXIT } from '../core/model/ending';
import { LIMIT_NAMES } from '../core/model/limits';
import { addLaunchOptions } from './launch-options';
import type { StopFlags } from './actions';
import type { HistoryFlags } from './queries';

const RUN = 'an id, a unique prefix of one, a name, or pid:N';

export async function runProgram(): Promise<number> {
  let code = 0;
  const does =
    <Args extends unknown[]>(action: (...args: Args) => Promise<number>) =>
    async (...args: Args) =>
      void (code = await action(...args));
  const queries = () => import('./queries');
  const readers = () => import('./readers');
  const actions = () => import('./actions');
  const program = new Command('stallwatch')
    .description('Tells whether each coding agent is working, waiting or stuck, and holds its deadline.')
    .version(version)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ outputError: (text, write) => write(text.replace(/^error:/, 'stallwatch:')) });

  const run = program
    .command('run')
    .description('Run a command under a controller')
    .usage('[options] -- COMMAND...')
    .argument('<command...>')
    .passThroughOptions();
  const givenLaunch = addLaunchOptions(run);
  run.action(does(async (command: string[]) => (await import('./run')).run(command, givenLaunch())));

  const json = (command: Command) => command.option('--json', 'Print JSON');
  json(program.command('status'))
    .description('List live runs, and the loops traced under this folder')
    .action(does(async (flags: { json?: boolean }) => (await queries()).status(flags)));
  json(program.command('history'))
    .description('List ended runs, newest first')
    .option('--limit <count>', 'How many', '50')
    .option('--since <time>', 'Only those that ended in the last 12h or since a date, with their totals')
    .action(does(async (flags: HistoryFlags) => (await queries()).history(flags)));
  json(program.command('show'))
    .description("Print one run's report")
    .argument('<run>', RUN)
    .action(does(async (id: string, flags: { json?: boolean }) => (await queries()).show(id, flags)));
  program
    .command('stop')
    .description('Stop a run, or what an ended run left behind')
    .argument('<run>', RUN)
    .option('--now', 'Skip the grace')
    .addOption(new Option('--after-turn', 'Wait for the turn and its live work to end').conflicts('now'))
    .addOption(new Option('--cancel', 'Withdraw a stop after the turn').conflicts(['now', 'afterTurn']))
    .action(does(async (id: string, flags: StopFlags) => (await actions()).stop(id, flags)));
  program
    .command('ttl')
    .description("Set (1h), extend (+15m) or remove (off) a run's deadline")
    .argument('<run>', RUN)
    .argument('<duration...>')
    .passThroughOptions()
    .action(does(async (id: string, words: string[]) => (await actions()).ttl(id, words.join(' '))));
  const limit = program.command('limit');
  const givenLimits = addLaunchOptions(limit, LIMIT_NAMES);
  limit
    .description("Set or remove (off) a running run's limits. --ttl counts from now")
    .argument('<run>', RUN)
    .action(does(async (id: string) => (await actions()).limit(id, givenLimits())));
  program
    .command('retry')
    .description("Reset a run's open model request, so that the harness tries again")
    .argument('<run>', RUN)
    .action(does(async (id: string) => (await actions()).retry(id)));
  json(program.command('check'))
    .description('Replay trace, timing, transcript or event files')
    .argument('<file...>')
    .action(
      does(async (files: string[], flags: { json?: boolean }) =>
        (await (await readers()).loadCheck()).check(files, flags),
      ),
    );
  program
    .command('doctor')
    .description('Say what can be seen on this machine, what cannot, and why')
    .action(does(async () => (await (await readers()).loadDoctor()).doctor()));
  program.command('demo-agent', { hidden: true }).action(does(async () => (await import('./demo-agent')).demoAgent()));

  try {
    await program.parseAsync(process.argv, { from: 'node' });
    return code;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT.failure;
    throw error;
  }
}
