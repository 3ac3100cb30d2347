import { writeSync } from 'node:fs';
import { LONGEST_DURATION, parseDuration } from '../core/model/duration';
import { UserError } from '../core/model/errors';
import { judgedLimits, type LimitName, LIMITS, parseLimits } from '../core/model/limits';
import { launch } from '../controller/launch';
import { planRun, type RunOptions } from '../controller/plan';
import { say } from '../controller/terminal';

export type RunFlags = Partial<Record<LimitName | 'name' | 'profile' | 'grace' | 'finally', string>> & {
  detach?: boolean;
  relay?: boolean;
  finallyTimeout: string;
};

export async function run(command: string[], flags: RunFlags): Promise<number> {
  const plan = planRun(readOptions(command, flags));
  const { id, harness, limits } = plan.record;
  const needTranscript = judgedLimits(limits).filter((name) => name !== 'idleTimeout' && name !== 'maxTurnDuration');
  if (harness === 'other' && needTranscript.length > 0) {
    const names = needTranscript.map((name) => LIMITS[name].flag).join(', ');
    say(`${names} cannot be measured unless this command starts a known harness or writes to $STALLWATCH_EVENTS.`);
  }
  if (flags.detach) {
    const failure = await (await import('../controller/detach')).detach(plan);
    if (failure) say(failure.message);
    else writeSync(1, `${id}\n`);
    return failure?.exitCode ?? 0;
  }
  const outcome = await launch(plan, (failure) => failure && say(failure.message));
  if (outcome !== 'SIGINT') return outcome;
  // A shell ends a loop at Ctrl+C only if its child died of the signal.
  process.removeAllListeners(outcome).kill(process.pid, outcome);
  return 130;
}

function readOptions(command: string[], flags: RunFlags): RunOptions {
  if (flags.name?.trim() === '' || /^\s*pid:/i.test(flags.name ?? ''))
    throw new UserError(`--name: "${flags.name ?? ''}" cannot be a run's name.`);
  const limits = parseLimits(flags);
  const defaultTtl = flags.ttl === undefined ? process.env.STALLWATCH_TTL?.trim() : '';
  const ttl = defaultTtl ? parseDuration(defaultTtl, 'STALLWATCH_TTL') : 0;
  const timeout = parseDuration(flags.finallyTimeout, '--finally-timeout') || LONGEST_DURATION;
  return {
    command,
    limits: ttl > 0 ? { ...limits, ttl } : limits,
    grace: flags.grace === undefined ? undefined : parseDuration(flags.grace, '--grace'),
    name: flags.name,
    profile: flags.profile,
    detach: flags.detach ?? false,
    relay: flags.relay ?? false,
    finally: flags.finally?.trim() ? { command: flags.finally, timeout } : null,
  };
}
