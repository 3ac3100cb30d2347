// Tells a run's own work in a shared server from the server's and other sessions'.
// A server hands the environment and marker of the client that started it to every session, so these prove nothing there.
import type { Holding } from '../core/model/hosted';
import { type Identity, isSame } from '../core/model/identity';
import { listensOn } from './listeners';
import type { ProcessInfo } from './process-reader';
import type { ProcessTable } from './process-table';
import { HAS_PROC, reader } from './processes';

/** For a harness's shared server or a helper of one, the variable that names its tools' sessions, or ''. Otherwise null. */
export type HostTest = (info: ProcessInfo, argv: () => string[]) => string | null;

/** The processes of a run's hosted sessions, by pid: their workers, clients and marked tools, with all below them. */
export function findHeld(table: ProcessTable, holdings: Holding[], isHost: HostTest): Map<number, ProcessInfo> {
  const held = new Map<number, ProcessInfo>();
  const hosts = (info: ProcessInfo) => isHost(info, () => table.argv(info.pid)) !== null;
  for (const { marks, born, processes } of holdings.filter(({ sure }) => sure)) {
    const named = processes.flatMap((identity) =>
      isSame(table.current(identity.pid), identity) ? (table.current(identity.pid) ?? []) : [],
    );
    const marked = marks.flatMap((mark) => table.withTag(mark, born)).flatMap(({ pid }) => table.current(pid) ?? []);
    // A server that one of its tools started has passed the mark on to all that is in it.
    const inherited = table.below(marked.filter((info) => hosts(info) && !named.includes(info)));
    const roots = [...named, ...marked.filter(({ pid }) => !inherited.has(pid))];
    for (const [pid, info] of table.below(roots, (child) => !hosts(child))) held.set(pid, info);
  }
  return held;
}

/** The pids of the tools of sessions that may be another run's, or that go on. They can carry the run's markers too. */
export function findUnsure(table: ProcessTable, holdings: Holding[]): number[] {
  const marked = holdings.flatMap(({ sure, marks, born }) =>
    sure ? [] : marks.flatMap((mark) => table.withTag(mark, born)),
  );
  return [...table.below(marked).keys()];
}

/** The pids of those members that are a shared server or its. A server that is itself the `top` process is the run. */
export function findForeign(
  table: ProcessTable,
  members: ProcessInfo[],
  top: Identity | null,
  isHost: HostTest,
): Set<number> {
  const markOf = (info: ProcessInfo) => isHost(info, () => table.argv(info.pid));
  const hosts = members.filter((member) => markOf(member) !== null);
  const topHost = hosts.find((host) => isSame(host, top));
  if (topHost || !hosts.some(canBeReached)) return new Set();
  const marks = hosts.flatMap((host) => markOf(host) || []).map((name) => `${name}=`);
  const own = table.below(members.filter((member) => isSame(member, top)));
  // What another session's tool has daemonised is no longer below the server, but still names its session.
  const escaped = members.filter(
    ({ pid }) => !own.has(pid) && table.tags(pid).some((tag) => marks.some((mark) => tag.startsWith(mark))),
  );
  return new Set(table.below([...hosts, ...escaped]).keys());
}

const reached = new Set<string>();

/** Any process can have a server's command line, but nobody else's work can be in one that has never listened. */
function canBeReached({ pid, start }: Identity): boolean {
  const key = `${pid}:${start}`;
  if (!HAS_PROC || reached.has(key) || reader.executable(pid) === null) return true;
  return listensOn(pid, ['unix', 'tcp', 'tcp6']) && !!reached.add(key);
}
