// Which clients hold a session in a shared server, from ties, the server's own word and what was known before.
import type { HostedSession } from '../../harnesses/host';
import type { Tie } from '../../harnesses/ties';
import type { KnownClient } from './hosts';

export interface Holders {
  /** Those that are known to hold it, gone or not. */
  known: KnownClient[];
  /** Since when they have. */
  since: number;
  /** The server's own word. */
  verified: number[] | null;
  /** Once its clients have moved on, those that it had. Whoever takes it up then is known only by name. */
  former: KnownClient[] | null;
}

export interface Evidence {
  session: HostedSession;
  tie: Tie | undefined;
  /** All of its harness's. */
  clients: KnownClient[];
  /** Whether the one client that can have begun it may be taken to have done so. */
  trusts: (client: KnownClient) => boolean;
  /** The clients that something else points to: its run's record, or the marks on its tools. */
  indicated: (client: KnownClient) => boolean;
  /** It has a run already, which no guess may change. */
  placed: boolean;
  now: number;
}

export function isAlive({ endedAt }: KnownClient): boolean {
  return endedAt === undefined;
}

/** Brings `holders` up to date, and gives the live clients that only may hold the session. */
export function findHolders(holders: Holders, evidence: Evidence): KnownClient[] {
  const { tie, clients, trusts, indicated, placed } = evidence;
  const tied = clients.filter(({ pid }) => tie?.pids.includes(pid));
  const named = tie?.certainty === 'exact' ? tied : [];
  if (holders.former) return findReturners(holders, holders.former, named, evidence);
  const before = clients.filter((client) => holders.verified?.includes(client.pid) ?? holders.known.includes(client));
  holders.known = [...new Set([...before, ...named])];
  if (holders.known.length > 0 || holders.verified) return [];

  const oneRun = tied.every(({ run }) => run !== null && run === tied[0]?.run);
  const sure = tie?.certainty === 'likely' || (oneRun && tied.every(trusts));
  const pointedTo = tied.filter(indicated);
  holders.known = pointedTo.length > 0 ? pointedTo : sure && !placed ? tied : [];
  return holders.known.length > 0 ? [] : tied.filter(isAlive);
}

/** The session rests, and no client shows it. */
export function release(holders: Holders): void {
  holders.former = [...new Set([...(holders.former ?? []), ...holders.known])];
  holders.known = [];
}

function findReturners(
  holders: Holders,
  former: KnownClient[],
  named: KnownClient[],
  { session, clients, now }: Evidence,
): KnownClient[] {
  const live = session.working ? former.filter(isAlive) : [];
  const alone = live.filter(
    (client) => !clients.some((other) => other !== client && isAlive(other) && other.cwd === client.cwd),
  );
  const found = [...named.filter((client) => isAlive(client) && !former.includes(client)), ...alone];
  if (holders.known.length === 0 && found.length > 0) holders.since = now;
  holders.known = [...new Set([...holders.known, ...found])];
  return holders.known.length > 0 ? [] : live;
}
