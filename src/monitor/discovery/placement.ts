// Which run each session in a shared server belongs to. It does no I/O.
import { launchTag } from '../../core/model/hosted';
import type { Identity } from '../../core/model/identity';
import type { Descriptor } from '../../harnesses/descriptor';
import type { HostedSession } from '../../harnesses/host';
import { tieSessions } from '../../harnesses/ties';
import { findHolders, type Holders, isAlive, release } from './holders';
import type { KnownClient, Server } from './hosts';

/** A live run that has not ended, as far as it bears on this. Sessions are given by `sessionKey`. */
export interface Claimant {
  id: string;
  cwd: string;
  held: boolean;
  /** Stallwatch launched it, and it is no harness itself. */
  script: boolean;
  /** Its top process is alive. */
  attended: boolean;
  /** It has tools at work. */
  busy: boolean;
  /** It has started something that the user may work in, which inherits its variables. */
  leaky: boolean;
  /** The hosted sessions that its record names. */
  recorded: string[];
  /** The sessions that it has worked in, and those of them that a process of its own works in now. */
  past: string[];
  own: string[];
  /** The marks of the processes that carry its own. */
  marks: () => string[];
}

export interface Placed {
  harness: Descriptor;
  session: HostedSession;
  /** False if it may as well be another client's. */
  sure: boolean;
  /** The live clients that hold it. */
  clients: Identity[];
  server: 'up' | 'frozen' | 'gone';
}

export interface Placing {
  byRun: Map<string, Placed[]>;
  /** Those that need a run of their own. `since` is when their work began, where that is later than the session did. */
  unplaced: { placed: Placed; since: number }[];
  /** The runs of clients whose sessions are listed as runs of their own, so that a row for the client would be a second one. */
  shadowed: Set<string>;
  /** The sessions that a server could tie to its client for certain, each with the runs that this concerns. */
  doubts: { session: HostedSession; runs: string[] }[];
}

interface Memory {
  runs: Set<string>;
  holders: Holders;
  /** When it was first seen, last seen idle, and last seen with a client or idle. */
  metAt: number;
  idleAt: number;
  attendedAt: number;
  /** When it was last seen to have worked on for a while with no client. */
  aloneAt: number;
  /** When a run that had it was found to have ended. */
  endedAt: number;
}

interface Case {
  server: Server;
  session: HostedSession;
  memory: Memory;
  /** The live clients that show it now, and have not moved on to another. */
  current: KnownClient[];
  /** The clients that may hold it, if none is known to. */
  suspects: KnownClient[];
  /** Some client is sure to hold it, though not which. */
  heldBySuspect: boolean;
}

/** A goal's next turn follows the last after a moment, and a stopped session's files can lag as long. */
const SETTLES = 3000;
/** A client's exit can be seen this long before the end of its turn. */
const FILES_LAG = 1500;

export function sessionKey(harness: string, id: string): string {
  return `${harness} ${id}`;
}

export class Placement {
  private memories = new Map<string, Memory>();

  /** Every client that has been there for more than a moment since `watchedSince` has been seen. */
  constructor(private readonly watchedSince: number) {}

  /** Takes a server's word on which processes hold a session. */
  verify(key: string, pids: number[]): void {
    const memory = this.memories.get(key);
    if (!memory || pids.length === 0) return;
    memory.holders.verified = pids;
    for (const client of memory.holders.known)
      if (isAlive(client) && !pids.includes(client.pid)) memory.runs.delete(client.run ?? '');
  }

  assign(key: string, run: string): void {
    this.memories.get(key)?.runs.add(run);
  }

  place(servers: Server[], clients: KnownClient[], claimants: Claimant[], now: number): Placing {
    const runs = new Map(claimants.map((run) => [run.id, run]));
    const placing: Placing = { byRun: new Map(), unplaced: [], shadowed: new Set(), doubts: [] };
    const before = this.memories;
    this.memories = new Map();
    for (const server of servers) {
      const own = server.private ? [] : clients.filter(({ harness }) => harness === server.harness);
      for (const found of this.findCases(server, own, runs, before, now)) {
        const doubted = this.chooseRuns(found, own, runs, now);
        placeSession(placing, found, { clients: own, runs, doubted }, now);
      }
    }
    for (const id of placing.shadowed) if (runs.get(id)?.held || placing.byRun.has(id)) placing.shadowed.delete(id);
    return placing;
  }

  private findCases(
    server: Server,
    clients: KnownClient[],
    runs: Map<string, Claimant>,
    before: Map<string, Memory>,
    now: number,
  ): Case[] {
    const { harness, cwd } = server;
    const keyOf = ({ id }: HostedSession) => sessionKey(harness.name, id);
    const elsewhere = new Set([...runs.values()].flatMap(({ own }) => own));
    const sessions = server.sessions.filter(
      (each) => !this.memories.has(keyOf(each)) && !(each.unsure && elsewhere.has(keyOf(each))),
    );
    const ties = tieSessions(harness, { cwd, sessions }, clients);
    const runOf = ({ run }: KnownClient) => runs.get(run ?? '');
    const cases = sessions.map((session): Case => {
      const key = keyOf(session);
      const memory =
        before.get(key) ??
        newMemory(
          session,
          [...runs.values()].filter((run) => run.recorded.includes(key)),
          now,
        );
      this.memories.set(key, memory);
      // Where a terminal need not have begun any session, one may as well have come over the server's own interface.
      const trusts = (client: KnownClient) =>
        this.watchedSince < session.beganAt &&
        client.startedAt <= session.beganAt &&
        (harness.host?.beginsAtStart ?? !!runOf(client)?.held);
      const isMarked = (run: Claimant) =>
        !!harness.host?.toolsInheritClient && run.held && run.marks().some((mark) => session.marks.includes(mark));
      const indicated = (client: KnownClient) => {
        const run = runOf(client);
        return !!run && ((run.attended && memory.runs.has(run.id)) || (session.working && isMarked(run)));
      };
      const evidence = {
        session,
        tie: ties.get(session.id),
        clients,
        trusts,
        indicated,
        placed: memory.runs.size > 0,
        now,
      };
      return {
        server,
        session,
        memory,
        current: [],
        suspects: findHolders(memory.holders, evidence),
        heldBySuspect: false,
      };
    });
    noteShown(cases);
    return cases;
  }

  /** Brings the session's runs up to date, and gives those that only may have launched it. */
  private chooseRuns(found: Case, clients: KnownClient[], runs: Map<string, Claimant>, now: number): string[] {
    const { server, session, memory, current, suspects } = found;
    for (const id of memory.runs) if (!runs.has(id) && memory.runs.delete(id)) memory.endedAt = now;
    const { known, former } = memory.holders;
    if (former && !session.working && known.length === 0) return [];
    const all = [...runs.values()];
    const runsOf = (some: KnownClient[]) => some.flatMap(({ run }) => runs.get(run ?? '') ?? []);
    const past = (id: string) => (run: Claimant) => run.past.includes(sessionKey(server.harness.name, id));
    const launchers = all.filter((run) =>
      session.launchedBy?.some((by) => by === launchTag(run.id) || (run.held && past(by)(run))),
    );

    // A terminal that has moved on leaves the session to one that has taken it up.
    const showing = runsOf(current);
    for (const run of current.length > 0 ? runsOf(known.filter(isAlive)) : [])
      if (!showing.includes(run)) memory.runs.delete(run.id);
    if (memory.runs.size === 0) {
      const moved = session.continues === undefined ? undefined : all.find(past(session.continues));
      // A script's client can come and go between two looks. What it spent is then only to be counted.
      const unseen = !session.working && known.length + suspects.length === 0 && this.watchedSince < session.beganAt;
      const scripts = all.filter(
        ({ id, script, cwd }) =>
          unseen &&
          script &&
          cwd === session.cwd &&
          clients.some(({ run, startedAt }) => run === id && Math.abs(startedAt - session.beganAt) < SETTLES),
      );
      const holder = (current.length > 0 ? showing : runsOf(known))[0];
      const first =
        moved ?? launchers.find(({ leaky }) => !leaky) ?? holder ?? (scripts.length === 1 ? scripts[0] : undefined);
      if (first) memory.runs.add(first.id);
    }
    // A client that is only watched joins the session's run. One that has limits of its own must be able to keep them.
    for (const holder of showing.filter(({ id, held }) => held && !memory.runs.has(id))) {
      for (const id of memory.runs) if (!runs.get(id)?.held && !runs.get(id)?.attended) memory.runs.delete(id);
      memory.runs.add(holder.id);
    }
    return launchers.filter(({ id, leaky }) => leaky && !memory.runs.has(id)).map(({ id }) => id);
  }
}

function newMemory({ beganAt, launchedBy }: HostedSession, recorded: Claimant[], now: number): Memory {
  return {
    runs: new Set(recorded.map(({ id }) => id)),
    holders: { known: [], since: beganAt, verified: null, former: null },
    metAt: now,
    idleAt: -Infinity,
    attendedAt: now,
    // Its launcher waits to hear of it.
    aloneAt: launchedBy ? now : -Infinity,
    endedAt: -Infinity,
  };
}

/** Each client shows one session at a time, its latest, and older ones stay listed. */
function noteShown(cases: Case[]): void {
  const moved = new Set<KnownClient>();
  const counted = new Map<string, number>();
  for (const each of cases.toSorted((a, b) => b.memory.holders.since - a.memory.holders.since)) {
    each.current = each.memory.holders.known.filter((client) => isAlive(client) && !moved.has(client));
    for (const client of each.current) moved.add(client);
    const group = each.suspects.map(({ pid }) => pid).join();
    counted.set(group, (counted.get(group) ?? 0) + 1);
    each.heldBySuspect = (counted.get(group) ?? 0) <= each.suspects.length;
  }
}

function placeSession(
  placing: Placing,
  { server, session, memory, current, suspects, heldBySuspect }: Case,
  { clients, runs, doubted }: { clients: KnownClient[]; runs: Map<string, Claimant>; doubted: string[] },
  now: number,
): void {
  const { harness, frozen } = server;
  const { holders } = memory;
  const placed: Placed = { harness, session, sure: true, clients: current, server: frozen ? 'frozen' : 'up' };
  const give = (run: string, what: Placed) => placing.byRun.set(run, [...(placing.byRun.get(run) ?? []), what]);
  if (!session.working) memory.idleAt = now;
  if (!session.working || holders.known.some(isAlive)) memory.attendedAt = now;
  else if (now - memory.attendedAt >= FILES_LAG) memory.aloneAt = now;

  const wanted = session.working || current.length > 0 || heldBySuspect || server.private;
  for (const id of memory.runs) {
    const { held, busy, past } = runs.get(id) ?? {};
    const unread = now - memory.metAt < SETTLES && !past?.includes(sessionKey(harness.name, session.id));
    if (wanted || unread || (held && busy) || now - memory.aloneAt < SETTLES) give(id, placed);
    else if (memory.runs.delete(id) && memory.runs.size === 0) release(holders);
  }
  if (
    wanted &&
    memory.runs.size === 0 &&
    now - memory.endedAt >= SETTLES &&
    current.every(({ run }) => !runs.has(run ?? ''))
  ) {
    placing.unplaced.push({
      placed,
      since: session.working ? Math.max(session.beganAt, memory.idleAt) : session.beganAt,
    });
  }
  const others = [...suspects, ...current].flatMap(({ run }) => (run === null || memory.runs.has(run) ? [] : run));
  for (const id of new Set([...others, ...doubted])) {
    if (memory.runs.size > 0) placing.shadowed.add(id);
    if (session.working && runs.get(id)?.held) give(id, { ...placed, sure: false, clients: [] });
  }
  // A server goes on naming the client that a session began with.
  const rivals = clients.some((client) => isAlive(client) && !holders.known.includes(client));
  if (rivals && !holders.verified && !holders.former)
    placing.doubts.push({ session, runs: [...memory.runs, ...others] });
}
