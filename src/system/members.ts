// Which processes are a run's. A name, a command line or a terminal never proves that one is.
import { type Identity, isSame } from '../core/model/identity';
import type { KnownMember } from '../core/model/record';
import { iso, type RunProcess } from '../core/model/run';
import type { Moment } from '../core/model/deadline';
import type { Holding } from '../core/model/hosted';
import { findForeign, findHeld, findUnsure, type HostTest } from './in-hosts';
import { isService } from './own-name';
import type { ProcessInfo } from './process-reader';
import type { ProcessTable } from './process-table';
import { isSharedServer } from './shared-servers';

export interface Member extends ProcessInfo {
  /** A shared server or something inside one. It is listed and spared. */
  shared: boolean;
  /** It is a harness's shared server's, or one of the run's sessions' there. If it is also `shared`, it is not even listed. */
  inHost: boolean;
  /** It belongs to a run inside this one, whose live controller will ask it to stop. */
  delegated: boolean;
  /** It is the controller of a run inside this one. */
  controls: boolean;
}

export interface Scope {
  top: Identity | null;
  /** Members found before, which may since have left the tree. */
  known: KnownMember[];
  tags: string[];
  /** The tag of a shared server and what it starts. */
  sparedTag?: string;
  /** No member that is known only by a tag is older. */
  born: number;
  /** The tmux or screen server that the run itself is in. */
  multiplexer: string;
  hosted?: Holding[];
  isHost: HostTest;
}

/** `ps` gives start times in whole seconds. */
const BIRTH_SLACK = 1000;

/** The top process, those known and those tagged, with all their descendants. */
export function findMembers(table: ProcessTable, scope: Scope): Member[] {
  // A harness's variable names its pid, which another harness may have by now.
  const isStale = (tag: string) => {
    const holder = table.current(Number(/_PID=(\d+)$/.exec(tag)?.[1]));
    return holder !== null && ![scope.top, ...scope.known].some((each) => isSame(each, holder));
  };
  const tagged = scope.tags
    .filter((tag) => !isStale(tag))
    .flatMap((tag) => table.withTag(tag, scope.born - BIRTH_SLACK));
  const spared = scope.sparedTag ? table.withTag(scope.sparedTag, scope.born - BIRTH_SLACK) : [];
  const members = new Map<number, Member>();
  const held = findHeld(table, scope.hosted ?? [], scope.isHost);
  const pending: Identity[] = [
    ...(scope.top ? [scope.top] : []),
    ...scope.known,
    ...tagged,
    ...spared,
    ...held.values(),
  ];
  // The monitor or a relay that a run happens to start is its child, but has none of its marks.
  const isOurs = (info: ProcessInfo) =>
    isService(info.pid, table.argv(info.pid)) && ![scope.top, ...tagged].some((each) => isSame(each, info));
  for (const identity of pending) {
    const info = members.has(identity.pid) ? null : table.current(identity.pid);
    if (!info || !isSame(info, identity) || info.pid === process.pid || isOurs(info)) continue;
    members.set(info.pid, { ...info, shared: false, inHost: held.has(info.pid), delegated: false, controls: false });
    for (const child of table.childrenOf(info)) pending.push(child);
  }
  const below = [...members.values()].filter((member) => !isSame(member, scope.top));
  if (below.length === 0 && !scope.hosted?.length) return [...members.values()];
  const wasShared = new Set(
    [...scope.known.filter((known) => known.shared), ...spared].map(({ pid, start }) => `${pid}:${start}`),
  );
  // A session's tools have their server's markers and variables.
  const servers = below.filter(
    (member) =>
      (!member.inHost && wasShared.has(`${member.pid}:${member.start}`)) ||
      isSharedServer(member, () => table.argv(member.pid)),
  );
  // A daemon started in a pane has left the server's tree, but still names the server: by its pid, or zellij's session.
  const isOfServer = (name: string) =>
    !scope.multiplexer.split(',').includes(name) &&
    servers.some((server) => `${server.pid}` === name || (server.name === 'zellij' && !/^\d*$/.test(name)));
  const inPanes = below.filter(
    ({ pid, inHost }) => servers.length > 0 && !inHost && table.multiplexer(pid).split(',').some(isOfServer),
  );
  const others = [...members.values()].filter(({ inHost }) => !inHost);
  const foreign = new Set([
    ...findForeign(table, others, scope.top, scope.isHost),
    ...findUnsure(table, scope.hosted ?? []),
  ]);
  const spare = (roots: Member[]) => {
    for (const pid of table.below(roots.filter((root) => root.inHost || !foreign.has(root.pid))).keys()) {
      const member = members.get(pid);
      if (member) Object.assign(member, { shared: true, inHost: false });
    }
  };
  spare([...servers, ...inPanes]);
  // So has one that was only put in the background, but it still has its terminal's sid.
  spare([...members.values()].filter((member) => members.get(member.sid ?? 0)?.shared && !isSame(member, scope.top)));
  for (const member of others) if (foreign.has(member.pid)) Object.assign(member, { shared: true, inHost: true });
  return [...members.values()];
}

/** Leaves out shared servers' own work, which is found only so that a run's marker can be taken off it. */
export function listed(members: Member[]): Member[] {
  return members.filter(({ shared, inHost }) => !(shared && inHost));
}

/** What is in a shared server is a run's only for as long as its session is, so it is not remembered. */
export function knownMembers(members: Member[]): KnownMember[] {
  return members.filter(({ inHost }) => !inHost).map(({ pid, start, name, shared }) => ({ pid, start, name, shared }));
}

const MEBIBYTE = 2 ** 20;

/** Rounded, so that a process looks the same from one snapshot to the next unless it has changed. */
export function viewProcess(
  { pid, name, born, rssBytes, shared }: ProcessInfo & { shared: boolean },
  now: Moment,
): RunProcess {
  const startedAt = iso(Math.round((now.wall - now.elapsed) / 1000) * 1000 + Math.floor(born / 1000) * 1000);
  return { pid, name, startedAt, rssBytes: Math.ceil(rssBytes / MEBIBYTE) * MEBIBYTE, shared };
}
