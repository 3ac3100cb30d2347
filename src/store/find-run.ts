import { UserError } from '../core/model/errors';
import { quote } from '../core/model/text';
import { endedIds, readSummaries } from './history';

/**
 * The id that a user means by an id, a name or a unique prefix. A name means its live run, or else its latest.
 * `live` are the runs that have not ended. For the monitor.
 */
export function findRunId(wanted: string, live: { id: string; name: string }[]): string {
  const id = wanted.trim().toLowerCase();
  if (live.some((run) => run.id === id)) return id;
  const ended = endedIds();
  if (ended.includes(id)) return id;

  const only = (ids: string[], what: string) => {
    if (ids.length > 1) throw new UserError(`${quote(wanted)} ${what}: ${ids.slice(0, 10).join(', ')}. Give one's id.`);
    return ids[0];
  };
  const named = live.filter((run) => run.name === wanted).map((run) => run.id);
  const prefixed = [...new Set([...live.map((run) => run.id), ...ended])].filter((each) => id && each.startsWith(id));
  const found =
    only(named, 'names several live runs') ??
    readSummaries(ended, true).find(({ name }) => name === wanted)?.id ??
    only(prefixed, 'begins the ids of several runs');
  if (!found) throw new UserError(`No run has the id or name ${quote(wanted)}. For any process, write pid:N.`);
  return found;
}
