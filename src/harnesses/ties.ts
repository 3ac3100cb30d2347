// Which client holds which of a server's sessions. No server writes that down, so it follows from arguments, folders and times.
import { resolve } from 'node:path';
import { type Descriptor, fitsRule } from './descriptor';
import type { HostedSession } from './host';

export interface Client {
  pid: number;
  startedAt: number;
  /** For one that has gone. Listing it keeps its session from being taken for a neighbour's. */
  endedAt?: number;
  cwd: string | null;
  args: string[];
}

export interface Tie {
  /**
   * - `exact`: the client's arguments name the session.
   * - `likely`: it is the one client in that folder that had just started, and begins a session as it starts.
   * - `possible`: it is the one client that could have begun or resumed it, but so could one that was never seen.
   * - `ambiguous`: it is one of several.
   */
  certainty: 'exact' | 'likely' | 'possible' | 'ambiguous';
  pids: number[];
}

type Session = Pick<HostedSession, 'id' | 'alias' | 'cwd' | 'beganAt' | 'working'>;

/** A client's first session begins within 2 s of its start on an idle machine. */
const START_UP = 15_000;
/** A process's start is known to a clock tick. */
const SLACK = 20;

/** By session id. A session that no client can hold has no entry. */
export function tieSessions(
  harness: Descriptor,
  server: { cwd: string | null; sessions: Session[] },
  clients: Client[],
): Map<string, Tie> {
  const ties = new Map<string, Tie>();
  const taken = new Set<Client>();
  const tie = ({ id }: Session, certainty: Tie['certainty'], holders: Client[]) => {
    const several = holders.length > 1 && certainty !== 'exact';
    ties.set(id, { certainty: several ? 'ambiguous' : certainty, pids: holders.map(({ pid }) => pid) });
    if (!several) for (const holder of holders) taken.add(holder);
  };
  const untied = () => server.sessions.filter(({ id }) => !ties.has(id)).sort((a, b) => a.beganAt - b.beganAt);
  const near = ({ cwd }: Session) => clients.filter((client) => folderOf(harness, client, server.cwd) === cwd);
  const present = (session: Session) => near(session).filter((client) => wasThere(client, session.beganAt));
  const isHeadless = ({ args }: Client) => fitsRule(harness.headless, args);
  const isFree = (client: Client) => !taken.has(client);

  for (const session of untied()) {
    const naming = clients.filter(({ args }) => args.some((arg) => names(arg, session)));
    if (naming.length > 0) tie(session, 'exact', naming);
  }
  // A client that only attaches names its session, and begins none.
  clients = clients.filter(({ args }) => !fitsRule(harness.host?.viewer, args));
  for (const session of untied()) {
    const fresh = present(session).filter((client) => isFree(client) && session.beganAt - client.startedAt < START_UP);
    // Otherwise a terminal that was there already may as well have begun it.
    const prompt = fresh.every((client) => harness.host?.beginsAtStart || isHeadless(client));
    if (fresh.length > 0 && prompt) tie(session, 'likely', fresh);
  }
  for (const session of untied()) {
    const able = present(session).filter((client) => isFree(client) || !isHeadless(client));
    const resumers = near(session).filter((client) => isFree(client) && fitsRule(harness.resuming, client.args));
    const holders = [...new Set([...able, ...(session.working ? resumers : [])])];
    if (holders.length > 0) tie(session, 'possible', holders);
  }
  return ties;
}

function names(arg: string, { id, alias }: Session): boolean {
  const value = arg.replace(/^--[\w-]+=/, '');
  return value === id || value === alias;
}

function wasThere({ startedAt, endedAt = Infinity }: Client, at: number): boolean {
  return startedAt - SLACK <= at && at <= endedAt;
}

function folderOf({ host }: Descriptor, { cwd, args }: Client, serverCwd: string | null): string | null {
  for (const [index, arg] of args.entries()) {
    const [, option = arg, value = args[index + 1]] = /^(--[\w-]+)=(.*)$/s.exec(arg) ?? [];
    if (value !== undefined && host?.folderOption?.test(option)) return resolve(cwd ?? '/', value);
  }
  return fitsRule(host?.inServersFolder, args) ? serverCwd : cwd;
}
