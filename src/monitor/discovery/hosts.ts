// The shared servers that are running, the sessions in them, and the clients that may hold those. It only reads files.
import type { Moment } from '../../core/model/deadline';
import { type Identity, identityOf, isSame } from '../../core/model/identity';
import type { RunRecord } from '../../core/model/record';
import type { HarnessProcess } from '../../harnesses/adapter';
import type { Descriptor } from '../../harnesses/descriptor';
import { findDescriptor } from '../../harnesses/descriptors';
import type { Hosted, HostedSession, Watcher } from '../../harnesses/host';
import { loadHost } from '../../harnesses/hosts';
import type { Client } from '../../harnesses/ties';
import type { ProcessTable } from '../../system/process-table';
import { type Chain, findChains, processOf } from './chains';
import type { Candidate, Discovery } from './discovery';

export interface Server {
  harness: Descriptor;
  pid: number;
  cwd: string | null;
  /** Only its parent talks to it, and that holds every session in it. */
  private: boolean;
  /** It is stopped by a signal. */
  frozen: boolean;
  sessions: HostedSession[];
  failure: Hosted['failure'];
}

export interface KnownClient extends Client, Identity {
  harness: Descriptor;
  /** Its own pid, and those of the processes that it wraps. */
  pids: number[];
  /** The id of the run that has it, or had it last. */
  run: string | null;
}

interface Watched extends Server {
  watch: Watcher;
  pending: boolean;
  answered: boolean;
}

/** A client that has gone explains its sessions for as long as their server lists them. */
const ENDED_CLIENTS_KEPT = 500;
/** Whether a process works alone is asked at each look while it is this young, and then this often. */
const SETTLES_WITHIN = 15_000;

export class Hosts {
  clients: KnownClient[] = [];
  private watched = new Map<string, Watched>();
  /** When each process that may be a client was last asked whether it works alone, or Infinity once it does. */
  private asked = new Map<string, number>();
  /** The servers of the last look. A new one may yet turn out to be inside a run. */
  private met = new Set<string>();
  private waiting = false;
  private readonly processes = new WeakMap<Candidate, HarnessProcess>();

  get servers(): Server[] {
    return [...this.watched.values()];
  }

  /** More is about to be known. */
  get pending(): boolean {
    return this.waiting || [...this.watched.values()].some(({ pending }) => pending);
  }

  /** Some server has yet to say what is in it, so a session that is not listed may still be there. */
  get unheard(): boolean {
    return this.waiting || [...this.watched.values()].some(({ answered }) => !answered);
  }

  isClient(pid: number): boolean {
    return this.clients.some((client) => client.pids.includes(pid) && client.endedAt === undefined);
  }

  /** `owners` has the run of each process at the last sample. A server that is a run's member is no shared one. */
  update(table: ProcessTable, discovery: Discovery, owners: Map<number, string>, now: Moment): void {
    const related = [...discovery.candidates.values()].filter(({ role }) => role !== 'alone' && role !== 'errand');
    if (related.length + this.watched.size + this.clients.length === 0) return;
    const chains = findChains(
      related.flatMap(({ info }) => table.current(info.pid) ?? []),
      discovery,
    );
    this.watchServers(
      chains.filter(({ head }) => !owners.has(head.info.pid)),
      now,
    );
    this.findClients(chains, now);
  }

  /** A launched client may have come and gone unseen. */
  noteLaunched(
    { id, harness: name, handsOver, top, cwd, startedAt, cause, end }: RunRecord,
    table: ProcessTable,
    now: number,
  ): void {
    const harness = handsOver === 'headless' || handsOver === 'interactive' ? findDescriptor(name) : undefined;
    if (!harness || !top || end || isSame(table.current(top.pid), top) || this.clients.some(({ run }) => run === id))
      return;
    const args = (handsOver === 'headless' && harness.taskArguments) || [];
    this.clients.unshift({ ...top, pids: [], harness, args, cwd, startedAt, endedAt: cause?.at ?? now, run: id });
  }

  noteRuns(runOf: (client: Identity) => string | undefined): void {
    for (const client of this.clients) if (client.endedAt === undefined) client.run = runOf(client) ?? client.run;
  }

  private processOf(chain: Chain, now: Moment): HarnessProcess {
    const process = this.processes.get(chain.head) ?? processOf(chain, now);
    this.processes.set(chain.head, process);
    return Object.assign(process, { chain: chain.processes });
  }

  private watchServers(chains: Chain[], now: Moment): void {
    const [before, met] = [this.watched, this.met];
    this.watched = new Map();
    this.met = new Set();
    this.waiting = false;
    for (const chain of chains) {
      const { harness, role } = chain.head;
      const host = ['server', 'privateServer', 'part'].includes(role) ? loadHost(harness.name) : null;
      if (!host || (role === 'part' && !host.keyOf)) continue;
      const own = keyOf(chain.processes.at(-1) ?? chain.head.info);
      this.met.add(own);
      this.waiting ||= !met.has(own);
      if (!met.has(own)) continue;
      const process = this.processOf(chain, now);
      const key = `${harness.name} ${host.keyOf?.(process) ?? own}`;
      if (this.watched.has(key)) continue;
      const fresh = { harness, cwd: process.cwd, private: role === 'privateServer', sessions: [], answered: false };
      const known = before.get(key) ?? { ...fresh, watch: host.createWatcher(process) };
      const { sessions, pending = false, failure } = known.watch(now.wall);
      const frozen = !host.keyOf && chain.processes.some(({ stopped }) => stopped);
      const answered = known.answered || !pending;
      this.watched.set(key, {
        ...known,
        pid: chain.head.info.pid,
        sessions: failure ? known.sessions : sessions,
        pending,
        failure,
        frozen,
        answered,
      });
    }
  }

  private findClients(chains: Chain[], now: Moment): void {
    const served = new Set(this.servers.filter((server) => !server.private).map(({ harness }) => harness));
    const known = new Map(this.clients.map((client) => [keyOf(client), client]));
    const asked = this.asked;
    const alive = new Map<string, KnownClient>();
    this.asked = new Map();
    for (const chain of chains) {
      const { info, harness, role, args, cwd } = chain.head;
      const key = keyOf(info);
      if (role !== 'client' && !(role === 'maybeClient' && (served.has(harness) || known.has(key)))) continue;
      const askedAt = asked.get(key) ?? -Infinity;
      const due =
        askedAt < Infinity && (now.elapsed - info.born < SETTLES_WITHIN || now.elapsed - askedAt >= SETTLES_WITHIN);
      const alone = due && role === 'maybeClient' && loadHost(harness.name).worksAlone?.(this.processOf(chain, now));
      this.asked.set(key, alone ? Infinity : due ? now.elapsed : askedAt);
      const startedAt = Math.floor(now.wall - (now.elapsed - info.born));
      if (this.asked.get(key) === Infinity) known.delete(key);
      else {
        const client = known.get(key) ?? { ...identityOf(info), harness, args, cwd, startedAt, run: null };
        alive.set(key, Object.assign(client, { pids: chain.processes.map(({ pid }) => pid) }));
      }
    }
    const ended = [...known].flatMap(([key, client]) => (alive.has(key) || !served.has(client.harness) ? [] : client));
    for (const client of ended) client.endedAt ??= now.wall;
    this.clients = [...ended.slice(-ENDED_CLIENTS_KEPT), ...alive.values()];
  }
}

function keyOf({ pid, start }: Identity): string {
  return `${pid}:${start}`;
}
