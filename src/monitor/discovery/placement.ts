// Which run each session in a shared server belongs to. It does no I/O.
import { launchTag } from '../../core/model/hosted';
import type { Identity } from '../../core/model/identity';
import type { Descriptor } from '../../harnesses/descriptor';
import type { HostedSession } from '../../harnesses/host';
import { type Tie, tieSessions } from '../../harnesses/ties';
import type { KnownClient, Server } from './hosts';

/** A live run that has not ended, as far as it bears on this. Sessions are given by `sessionKey`. */
export interface Claimant {
  id: string;
  held: boolean;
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
  clients: KnownClient[];
  /** The server's own word on its clients. */
  verified: number[] | null;
  /** When it was last seen at work with no client, and last seen idle. */
  aloneAt: number;
  idleAt: number;
  /** When a run that had it was found to have ended. */
  endedAt: number;
}

interface Case {
  server: Server;
  session: HostedSession;
  memory: Memory;
  /** The clients that may hold it, if none is known to. */
  suspects: KnownClient[];
  /** Some client is sure to hold it, though not which. */
  heldBySuspect: boolean;
}

/** A goal's next turn follows the last after a moment, and a stopped session's files can lag as long. */
const SETTLES = 3000;
/** A client's first session begins this soon after its start. */
const START_UP = 15_000;

export function sessionKey(harness: string, id: string): string {
  return `${harness} ${id}`;
}

export class Placement {
  private memories = new Map<string, Memory>();

  /** Every client that has been there since `watchedSince` has been seen. */
  constructor(private readonly watchedSince: number) {}

  /** Takes a server's word on which processes hold a session. */
  verify(key: string, pids: number[]): void {
    const memory = this.memories.get(key);
    if (memory && pids.length > 0) memory.verified = pids;
  }

  assign(key: string, run: string): void {
    this.memories.get(key)?.runs.add(run);
  }

  place(servers: Server[], clients: KnownClient[], claimants: Claimant[], now: number): Placing {
    const runs = new Map(claimants.map((run) => [run.id, run]));
    const placing: Placing = { byRun: new Map(), unplaced: [], shadowed: new Set(), doubts: [] };
    const give = (run: string, placed: Placed) => placing.byRun.set(run, [...(placing.byRun.get(run) ?? []), placed]);
    for (const found of this.findCases(servers, clients, claimants, now)) {
      const { server, session, memory, suspects } = found;
      const holders = memory.clients.filter(isAlive);
      const placed: Placed = {
        harness: server.harness,
        session,
        sure: true,
        clients: holders,
        server: server.frozen ? 'frozen' : 'up',
      };
      if (!session.working) memory.idleAt = now;
      else if (holders.length === 0 && ![...memory.runs].some((id) => runs.get(id)?.attended)) memory.aloneAt = now;
      const wanted = session.working || holders.length > 0 || found.heldBySuspect || server.private;
      const doubted = chooseRuns(found, runs, now);
      for (const id of memory.runs) {
        const { attended, held, busy } = runs.get(id) ?? {};
        if (wanted || attended || (held && busy) || now - memory.aloneAt < SETTLES) give(id, placed);
        else memory.runs.delete(id);
      }
      if (
        wanted &&
        memory.runs.size === 0 &&
        now - memory.endedAt >= SETTLES &&
        holders.every(({ run }) => run === null || !runs.has(run))
      ) {
        placing.unplaced.push({
          placed,
          since: session.working ? Math.max(session.beganAt, memory.idleAt) : session.beganAt,
        });
      }
      const others = [...suspects, ...holders].flatMap(({ run }) => (run === null || memory.runs.has(run) ? [] : run));
      for (const id of new Set([...others, ...doubted])) {
        if (memory.runs.size > 0) placing.shadowed.add(id);
        if (session.working && runs.get(id)?.held) give(id, { ...placed, sure: false, clients: [] });
      }
      const rivals = clients.some(
        (client) => client.harness === server.harness && isAlive(client) && !holders.includes(client),
      );
      if (!memory.verified && rivals) placing.doubts.push({ session, runs: [...memory.runs, ...others] });
    }
    for (const id of placing.shadowed) if (runs.get(id)?.held || placing.byRun.has(id)) placing.shadowed.delete(id);
    return placing;
  }

  private findCases(servers: Server[], clients: KnownClient[], claimants: Claimant[], now: number): Case[] {
    const before = this.memories;
    const elsewhere = new Set(claimants.flatMap(({ own }) => own));
    this.memories = new Map();
    return servers.flatMap((server) => {
      const keyOf = ({ id }: HostedSession) => sessionKey(server.harness.name, id);
      const sessions = server.sessions.filter(
        (each) => !this.memories.has(keyOf(each)) && !(each.unsure && elsewhere.has(keyOf(each))),
      );
      const own = server.private ? [] : clients.filter(({ harness }) => harness === server.harness);
      const ties = tieSessions(server.harness, { cwd: server.cwd, sessions }, own);
      const cases = sessions.map((session): Case => {
        const key = keyOf(session);
        const recorded = claimants.filter((run) => run.recorded.includes(key)).map(({ id }) => id);
        const memory = before.get(key) ?? {
          runs: new Set(recorded),
          clients: [],
          verified: null,
          aloneAt: session.launchedBy ? now : -Infinity,
          idleAt: -Infinity,
          endedAt: -Infinity,
        };
        this.memories.set(key, memory);
        const suspects = this.tie(session, memory, ties.get(session.id), own, claimants);
        return { server, session, memory, suspects, heldBySuspect: false };
      });
      // Each client holds one session at a time, and older ones stay listed.
      const latestFirst = cases
        .filter(({ suspects }) => suspects.length > 0)
        .sort((a, b) => b.session.beganAt - a.session.beganAt);
      const counted = new Map<string, number>();
      for (const each of latestFirst) {
        const group = each.suspects.map(({ pid }) => pid).join();
        counted.set(group, (counted.get(group) ?? 0) + 1);
        each.heldBySuspect = (counted.get(group) ?? 0) <= each.suspects.length;
      }
      return cases;
    });
  }

  /** Notes the clients that are known to hold a session, and gives the live ones that only may. */
  private tie(
    session: HostedSession,
    memory: Memory,
    tie: Tie | undefined,
    clients: KnownClient[],
    claimants: Claimant[],
  ): KnownClient[] {
    const among = (pids: number[]) => clients.filter(({ pid }) => pids.includes(pid));
    const named = tie?.certainty === 'exact' ? among(tie.pids) : [];
    if (memory.verified) {
      const right = [...among(memory.verified), ...named];
      for (const client of memory.clients)
        if (isAlive(client) && !right.includes(client)) memory.runs.delete(client.run ?? '');
      memory.clients = [...new Set(right)];
      return [];
    }
    memory.clients = [...new Set([...memory.clients.filter((client) => clients.includes(client)), ...named])];
    if (!tie || memory.clients.length > 0) return [];
    const tied = among(tie.pids);
    // After a restart of the monitor, the record says whose it was.
    const recorded = clients.filter(
      ({ run }) => run !== null && claimants.some(({ id, attended }) => id === run && attended) && memory.runs.has(run),
    );
    const firstSession =
      tie.certainty === 'likely' && tied.every(({ startedAt }) => session.beganAt - startedAt < START_UP);
    const noneUnseen =
      tie.certainty !== 'ambiguous' &&
      this.watchedSince < session.beganAt &&
      tied.every(({ startedAt }) => startedAt <= session.beganAt);
    memory.clients = memory.runs.size > 0 ? recorded : firstSession || noneUnseen ? tied : [];
    return memory.clients.length > 0 ? [] : tied.filter(isAlive);
  }
}

function isAlive({ endedAt }: KnownClient): boolean {
  return endedAt === undefined;
}

/** Brings the session's runs up to date, and gives those that only may have launched it. */
function chooseRuns({ server, session, memory }: Case, runs: Map<string, Claimant>, now: number): string[] {
  for (const id of memory.runs) if (!runs.has(id) && memory.runs.delete(id)) memory.endedAt = now;
  const all = [...runs.values()];
  const past = (id: string) => (run: Claimant) => run.past.includes(sessionKey(server.harness.name, id));
  const launchers = all.filter((run) =>
    session.launchedBy?.some((by) => by === launchTag(run.id) || (run.held && past(by)(run))),
  );
  const holders = memory.clients.flatMap(({ run }) => runs.get(run ?? '') ?? []);
  if (memory.runs.size === 0) {
    const moved = session.continues === undefined ? undefined : all.find(past(session.continues));
    const first = moved ?? launchers.find(({ leaky }) => !leaky) ?? holders[0];
    if (first) memory.runs.add(first.id);
  }
  // A client that is only watched joins the session's run. One that has limits of its own must be able to keep them.
  for (const holder of holders.filter(({ id, held }) => held && !memory.runs.has(id))) {
    for (const id of memory.runs) if (!runs.get(id)?.held && !runs.get(id)?.attended) memory.runs.delete(id);
    memory.runs.add(holder.id);
  }
  return launchers.filter(({ id, leaky }) => leaky && !memory.runs.has(id)).map(({ id }) => id);
}
