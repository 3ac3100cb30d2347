import { writeSync } from 'node:fs';
import { parseDuration } from '../core/model/duration';
import { type GivenLaunch, parseLaunch, type RunOptions } from '../core/model/launch';
import { findUnraisable } from '../core/judge/stop-on';
import { describeLimit, judgedLimits, LIMITS } from '../core/model/limits';
import { launch } from '../controller/launch';
import { planRun } from '../controller/plan';
import { say } from '../controller/say';

export async function run(command: string[], given: GivenLaunch): Promise<number> {
  const plan = planRun(readOptions(command, given));
  const { id, harness, limits } = plan.record;
  const needTranscript = judgedLimits(limits).filter(
    (name) => name !== 'idleTimeout' && name !== 'maxTurnDuration' && name !== 'stopOn',
  );
  const unraisable = findUnraisable(limits, { transcript: 'silent', beats: false });
  const names: string[] = needTranscript.map((name) => LIMITS[name].flag);
  if (unraisable.length > 0) names.push(describeLimit('stopOn', unraisable));
  if (harness === 'other' && names.length > 0) {
    say(
      `${names.join(', ')} cannot be measured unless this command starts a known harness or writes to $STALLWATCH_EVENTS.`,
    );
  }
  if (given.background) {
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

function readOptions(command: string[], given: GivenLaunch): RunOptions {
  const options = parseLaunch(command, given, 'flag');
  const defaultTtl = given.ttl === undefined ? process.env.STALLWATCH_TTL?.trim() : '';
  const ttl = defaultTtl ? parseDuration(defaultTtl, 'STALLWATCH_TTL') : 0;
  return ttl > 0 ? { ...options, limits: { ...options.limits, ttl } } : options;
}
