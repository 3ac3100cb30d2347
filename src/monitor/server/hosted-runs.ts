// Gives live runs their sessions in shared servers, and says which sessions need a run of their own.
import type { Moment } from '../../core/model/deadline';
import type { SessionRef } from '../../core/model/hosted';
import { judgedLimits } from '../../core/model/limits';
import { loadHost } from '../../harnesses/hosts';
import { runTags } from '../../system/markers';
import type { ProcessTable } from '../../system/process-table';
import { findProcess } from '../../system/processes';
import { Hosts, type KnownClient } from '../discovery/hosts';
import { type Claimant, type Placed, Placement, type Placing, sessionKey } from '../discovery/placement';
import type { LiveRun } from './live-run';

const NOTHING: Placing = { byRun: new Map(), unplaced: [], shadowed: new Set(), doubts: [] };

export class HostedRuns {
  readonly hosts = new Hosts();
  readonly placement = new Placement(Date.now());
  private placing = NOTHING;
  /** Each question that has been put to a server for a run, with its answer to come. */
  private readonly asked = new WeakMap<LiveRun, Map<string, Promise<void>>>();

  constructor(
    private readonly table: ProcessTable,
    private readonly onChange: () => void,
  ) {}

  /** Whether a run is a client's whose session is shown as a run of its own. */
  isShadowed(id: string): boolean {
    return this.placing.shadowed.has(id);
  }

  /** Whether a process is a session's worker, or a client that has joined its session's run. */
  isTaken(pid: number): boolean {
    const isWorker = this.hosts.servers.some(({ sessions }) => sessions.some(({ worker }) => worker?.pid === pid));
    return (
      isWorker ||
      [...this.placing.byRun.values()].flat().some(({ clients }) => clients.some((each) => each.pid === pid))
    );
  }

  /** Gives the sessions that have no run, and the runs whose sessions have changed. */
  place(runs: LiveRun[], now: Moment): { unplaced: Placing['unplaced']; changed: LiveRun[] } {
    const { servers, clients, unheard } = this.hosts;
    const open = runs.filter(({ record }) => !record.end);
    const involved =
      servers.length > 0 || open.some(({ record, placed }) => record.hosted.length > 0 || placed?.length);
    if (!unheard && !involved) this.placing = NOTHING;
    if (unheard || !involved) return { unplaced: [], changed: [] };
    this.placing = this.placement.place(
      servers,
      clients,
      open.map((run) => claimantOf(run, this.table)),
      now.wall,
    );
    const changed = open.filter((run) => {
      const unknown = servers.some(
        ({ harness, failure }) => failure && run.record.hosted.some(({ ref }) => ref.harness === harness.name),
      );
      if (unknown && !run.placed) return false;
      const before = describe(run.placed);
      const placed = this.placing.byRun.get(run.record.id) ?? [];
      run.placed = [...placed, ...findLost(run, placed)];
      const { deadline, limits, afterTurn } = run.record;
      if (deadline || afterTurn !== null || judgedLimits(limits).length > 0) void this.verify(run);
      return describe(run.placed) !== before;
    });
    return { unplaced: this.placing.unplaced, changed };
  }

  /** Asks the servers which clients hold the run's sessions. That connects, so it is only for a run with a limit or a stop. */
  async verify(run: LiveRun): Promise<void> {
    const asked = this.asked.get(run) ?? new Map<string, Promise<void>>();
    this.asked.set(run, asked);
    const { doubts } = this.placing;
    // A client that turns out to be this run's must then be told from the other sessions in its folder.
    const folders = doubts.filter(({ runs }) => runs.includes(run.record.id)).map(({ session }) => session.cwd);
    const answers = doubts
      .filter(({ session }) => folders.includes(session.cwd))
      .map(({ session: { id, ref } }) => {
        const key = sessionKey(ref.harness, id);
        const clients = this.hosts.clients.filter(
          ({ harness, endedAt }) => harness.name === ref.harness && endedAt === undefined,
        );
        const question = `${key} ${clients.map(({ pid }) => pid).join()}`;
        const answer = asked.get(question) ?? this.ask(key, ref, clients);
        asked.set(question, answer);
        return answer;
      });
    await Promise.all(answers);
  }

  private async ask(key: string, ref: SessionRef, clients: KnownClient[]): Promise<void> {
    const all = clients.flatMap(({ pids }) => pids);
    // With no answer, the tie stays as doubtful as it was.
    const holders =
      (await loadHost(ref.harness)
        .findClients?.(ref, all)
        .catch((): number[] => [])) ?? [];
    this.placement.verify(
      key,
      clients.filter(({ pids }) => pids.some((pid) => holders.includes(pid))).map(({ pid }) => pid),
    );
    this.onChange();
  }
}

function claimantOf({ record, observer, dossier }: LiveRun, table: ProcessTable): Claimant {
  const keyOf = ({ harness, id }: { harness: string; id: string }) => sessionKey(harness, id);
  return {
    id: record.id,
    cwd: record.cwd,
    held: record.phase === 'held',
    script: record.origin === 'launched' && record.harness === 'other',
    marks: () =>
      runTags(record.id, null)
        .flatMap((tag) => table.withTag(tag, record.born))
        .flatMap(({ pid }) => table.tags(pid)),
    attended: findProcess(record.top) !== null,
    busy: !record.cause && dossier.processes.tools.count > 0,
    leaky: observer.members.some(({ shared }) => shared),
    recorded: record.hosted.filter(({ sure }) => sure).map(({ ref }) => sessionKey(ref.harness, ref.session)),
    past: observer.account.sessions.map(keyOf),
    own: observer.harnesses.leading().flatMap(({ sessions }) => sessions.map(({ session }) => keyOf(session))),
  };
}

/** A session that was at work when its server died stays with its client, since a server can take it up again. */
function findLost({ placed: before, record }: LiveRun, placed: Placed[]): Placed[] {
  const lost = (before ?? []).filter(
    ({ session, sure }) =>
      sure &&
      session.working &&
      !placed.some((each) => each.session.id === session.id) &&
      !findProcess(session.ref.server),
  );
  return lost.length > 0 && findProcess(record.top) ? lost.map((each) => ({ ...each, server: 'gone' })) : [];
}

function describe(placed: Placed[] | null): string {
  return (placed ?? []).map(({ session, sure, clients }) => `${session.id} ${sure} ${clients.length}`).join();
}
