import which from 'which';
import { version } from '../../package.json';
import { messageOf } from '../core/model/errors';
import { count } from '../core/model/text';
import { DESCRIPTORS } from '../harnesses/descriptors';
import { readConfig } from '../store/config';
import { HOME, PATHS } from '../store/paths';
import { liveIds, liveRecords } from '../store/records';
import { findPrlimit } from '../system/markers';
import { HAS_PROC, reader } from '../system/processes';
import { readTraffic } from '../system/sockets';
import { ask } from './ask';
import { print, table } from './output';

type Row = [answer: 'yes' | 'no' | '-', what: string, detail: string];

/** Tries each source of evidence. What is missing is a fact about the machine, so it always exits 0. */
export async function doctor(): Promise<number> {
  const probe = async (what: string, look: () => Promise<string> | string, without: string): Promise<Row> => {
    try {
      return ['yes', what, await look()];
    } catch (error) {
      return ['no', what, `${messageOf(error).split('\n')[0] ?? ''}: ${without}`];
    }
  };
  const need = <T>(value: T | null, why: string): T => {
    if (value === null) throw new Error(why);
    return value;
  };
  const watching = ask((monitor) => monitor.request('watch', { folders: [], traces: [], window: false }));
  const runs = (await watching.catch(() => null))?.runs ?? [];
  const servers = await ask((monitor) => monitor.request('servers', {})).catch(() => []);
  const { problems } = readConfig();
  const foreign = liveIds().length - liveRecords().length;
  const source = HAS_PROC ? '/proc' : process.platform === 'win32' ? 'PowerShell, and stops are forced' : 'ps';

  const rows: Row[] = [
    await probe(
      'monitor',
      async () => [`running for ${HOME}.`, ...(await watching).problems].join(' '),
      'only TTLs work',
    ),
    [problems.length > 0 ? 'no' : 'yes', 'config', problems.join(' ') || PATHS.config],
    await probe(
      'process table',
      () => `${count(reader.list().length, 'process', 'processes')}, from ${source}`,
      'nothing is signalled',
    ),
    await probe(
      'process marker',
      () => need(findPrlimit(), 'no usable prlimit'),
      'a daemon that clears its environment at once can escape',
    ),
    await probe(
      'output and I/O',
      () => (need(reader.io(process.pid), 'no I/O counters'), 'per-process counters'),
      'a program must report events or be detached',
    ),
    await probe(
      'TCP counters',
      async () => (await readTraffic(), process.platform === 'linux' ? 'ss' : 'nettop'),
      'silent-stream needs --relay',
    ),
    ...DESCRIPTORS.map(({ name, unreadable }): Row => {
      const path = which.sync(name, { nothrow: true });
      const own = runs.filter((run) => run.harness === name);
      const faults = own.filter((run) => run.unreadable).flatMap((run) => run.notes.slice(0, 1));
      const facts = [
        path ?? 'not on PATH',
        `${own.length} running`,
        ...(unreadable ? ['it keeps no transcript that can be read'] : faults),
      ];
      return [faults.length > 0 ? 'no' : path || own.length > 0 ? 'yes' : '-', name, facts.join('; ')];
    }),
    ...DESCRIPTORS.flatMap(({ name, host }): Row[] => {
      const own = servers.filter(({ harness }) => harness === name);
      const facts = own.map(({ pid, sessions, working, problem }) => {
        return `pid ${pid} has ${count(sessions, 'session')}, ${working} at work${problem ? `, but ${problem}` : ''}`;
      });
      const answer = own.some(({ problem }) => problem) ? 'no' : own.length > 0 ? 'yes' : '-';
      return host ? [[answer, `${name} server`, [facts.join('; ') || 'none is running', host.known].join('; ')]] : [];
    }),
  ];
  if (foreign > 0)
    rows.push([
      'no',
      'other runs',
      `${count(foreign, 'live record')} of another host or container, or unreadable, left alone`,
    ]);
  await print([`Stallwatch ${version}, Node ${process.versions.node}, ${process.platform}`, ...table(rows)].join('\n'));
  return 0;
}
