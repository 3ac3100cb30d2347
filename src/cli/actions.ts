// `stop`, `ttl`, `limit` and `retry`.
import { formatDuration, parseDeadlineChange } from '../core/model/duration';
import { UserError } from '../core/model/errors';
import { describeLimit, type GivenLimits, LIMIT_NAMES, parseLimitChanges } from '../core/model/limits';
import { describeEnd, describeProcess } from '../core/present/wording';
import { ask } from './ask';
import { line, print } from './output';

export interface StopFlags {
  now?: boolean;
  afterTurn?: boolean;
  cancel?: boolean;
}

export async function stop(wanted: string, { now, afterTurn, cancel }: StopFlags): Promise<number> {
  const when = now ? 'now' : afterTurn ? 'after-turn' : 'gracefully';
  const run = await ask((monitor) =>
    cancel ? monitor.request('cancelStop', { run: wanted }) : monitor.request('stop', { run: wanted, when }),
  );
  if (!run.end) {
    const goesOn = `The stop of ${run.name} (${run.id}) was cancelled, and it goes on.`;
    if (!cancel) throw new UserError(goesOn);
    await print(line(goesOn));
    return 0;
  }
  const ending = describeEnd(run.end);
  const text = run.end.reason === 'stopped' ? ending : `${ending}; nothing of it is left running`;
  const forced = process.platform === 'win32' ? ['On Windows every stop is forced.'] : [];
  const spared = run.leftovers.map(
    (left) => `${describeProcess(left, Date.now())}. To stop it too: stallwatch stop pid:${left.pid}`,
  );
  await print([`${run.name} (${run.id}): ${text}.`, ...forced, ...spared].map(line).join('\n'));
  return 0;
}

export async function ttl(wanted: string, duration: string): Promise<number> {
  const change = parseDeadlineChange(duration);
  // An extension that may have been made must not be made again.
  const run = await ask(
    (monitor) => monitor.request('ttl', { run: wanted, change }),
    change.kind === 'extend' ? 1 : undefined,
  );
  const deadline = run.deadline
    ? `stops in ${formatDuration(Date.parse(run.deadline) - Date.now())}, at ${run.deadline}`
    : 'has no deadline';
  await print(line(`${run.name} (${run.id}) ${deadline}.`));
  return 0;
}

export async function limit(wanted: string, given: GivenLimits): Promise<number> {
  const changes = parseLimitChanges(given);
  if (Object.keys(changes).length === 0)
    throw new UserError('Give a limit, such as --max-tokens 2M or --idle-timeout off.');
  const { id, name, limits, deadline, notes } = await ask((monitor) =>
    monitor.request('limit', { run: wanted, changes }),
  );
  const set = LIMIT_NAMES.flatMap((each) => (each !== 'ttl' && limits[each] ? describeLimit(each, limits[each]) : []));
  if (deadline) set.unshift(`a deadline in ${formatDuration(Date.parse(deadline) - Date.now())}`);
  await print([`${name} (${id}) has ${set.join(', ') || 'no limits'}.`, ...notes].map(line).join('\n'));
  return 0;
}

export async function retry(wanted: string): Promise<number> {
  const run = await ask((monitor) => monitor.request('retry', { run: wanted }), 1);
  await print(line(`${run.name} (${run.id}): its model request was reset.`));
  return 0;
}
