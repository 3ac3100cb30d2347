// Looks at one run's processes and files, and says what is there. It concludes nothing.
import type { Happening, Machine, Observation, SampledProcess } from '../../core/judge/observation';
import type { Account } from '../../core/model/account';
import type { Moment } from '../../core/model/deadline';
import type { Note } from '../../core/model/facts';
import { type Identity, isSame } from '../../core/model/identity';
import type { RunRecord } from '../../core/model/record';
import { testForHost } from '../../harnesses/recognise';
import { runFile } from '../../store/paths';
import { statOf } from '../../system/files';
import { knownMembers, listed, type Member } from '../../system/members';
import type { ProcessInfo } from '../../system/process-reader';
import type { ProcessTable } from '../../system/process-table';
import { ancestorsOf, isShell, reader } from '../../system/processes';
import { findRunMembers } from '../../system/run-members';
import type { Discovery } from '../discovery/discovery';
import type { Hosts } from '../discovery/hosts';
import type { Placed } from '../discovery/placement';
import { findStrays } from '../discovery/strays';
import { LauncherWatch } from './launcher';
import { findPromptTerminal } from './terminal';
import { RunHarnesses } from './run-harnesses';
import type { RunSessions } from './run-sessions';

/** The machine at one moment, for all the runs that are sampled in it. */
export interface Survey {
  table: ProcessTable;
  discovery: Discovery;
  hosts: Hosts;
  /** Every live run's record. */
  records: RunRecord[];
  /** The id of the run that has each process. Runs are sampled innermost first. */
  owners: Map<number, string>;
  wokeAt: number;
  now: Moment;
}

/** What the rest of the monitor knows of the run. */
type Hearsay = Pick<Machine, 'connected' | 'loopFindings' | 'notes'> & {
  placed: Placed[] | null;
  hasOpenTurn(slot: number): boolean;
};

export class RunObserver {
  readonly harnesses: RunHarnesses;
  members: Member[] = [];
  /** With the shared servers that the run has started, and their work. */
  found: Member[] = [];
  /** What is only likely to be its leftovers. */
  strays: ProcessInfo[] = [];
  /** The pids above the run, nearest first. */
  ancestors: number[] | undefined;
  /** The process that stands for it: its top one, or else a client or a worker of its session. */
  pid: number | undefined;
  private readonly launcher: LauncherWatch;
  private readonly happened: Happening[] = [];
  private terminal: string | null = null;
  private aliveAt = -Infinity;
  private topIsShell: boolean | undefined;

  /** It keeps those of `account`'s fields that are not the dossier's. */
  constructor(
    record: RunRecord,
    readonly account: Account,
    allSessions: Set<RunSessions>,
  ) {
    this.harnesses = new RunHarnesses(record, account, allSessions);
    this.launcher = new LauncherWatch(record);
  }

  lists(process: Identity): boolean {
    return [...this.members, ...this.strays].some((each) => isSame(each, process));
  }

  /** Keeps something that happened between samples for the next. */
  note(...happenings: Happening[]): void {
    for (const happening of happenings) if (happening.type === 'clock') this.harnesses.shift(happening.by);
    this.happened.push(...happenings);
  }

  observe(
    record: RunRecord,
    { table, discovery, hosts, records, owners, wokeAt, now }: Survey,
    hearsay: Hearsay,
  ): Observation {
    const { account, harnesses } = this;
    this.found = findRunMembers(table, record, account, records, testForHost);
    const members = (this.members = listed(this.found));
    account.members = knownMembers(members);
    const own = members.filter(({ pid, shared }) => !shared && (owners.get(pid) ?? record.id) === record.id);
    for (const { pid } of own) owners.set(pid, record.id);
    const top = members.find((member) => isSame(member, record.top));
    if (record.end || (record.top && !top))
      account.strays ??= findStrays(record, this.aliveAt + 2 * reader.interval, table, discovery);
    const strays = account.strays?.filter(
      (stray) => isSame(stray, table.current(stray.pid)) && !members.some((member) => isSame(member, stray)),
    );
    this.strays = strays?.flatMap(({ pid }) => table.current(pid) ?? []) ?? [];
    const { placed } = hearsay;
    const clients = placed?.flatMap((each) => each.clients) ?? [];
    const front = top ?? members.find((member) => clients.some((client) => isSame(client, member)));
    if (front && front.pid !== this.pid)
      this.ancestors = ancestorsOf(front, (pid) => table.known(pid)).map(({ pid }) => pid);
    this.pid = front?.pid ?? placed?.find(({ session }) => session.worker)?.session.worker?.pid;
    const hosting = placed?.some(({ sure }) => sure) ?? true;
    if (top && this.aliveAt === -Infinity && record.phase === 'watched') this.terminal = findPromptTerminal(top);
    if (top) this.aliveAt = now.elapsed;
    if (top) this.topIsShell ??= isShell(reader.argv(top.pid));

    const { happened, departed, ...written } = harnesses.read(
      record,
      { members: own, placed, discovery, hosts },
      (slot) => hearsay.hasOpenTurn(slot),
      now,
    );
    const harnessPids = new Set(written.harnesses.flatMap(({ pids }) => pids));
    const processes = members.map((member): SampledProcess => {
      const underHost = member.inHost && ['server', 'part'].includes(discovery.candidates.get(member.ppid)?.role ?? '');
      return { ...member, underHost, io: member.shared || harnessPids.has(member.pid) ? null : reader.io(member.pid) };
    });
    const { hasRows: beats = false, reports = false } = harnesses.events?.transcripts[0] ?? {};
    const statOfOwn = (file: 'events' | 'log') =>
      reports || harnessPids.size > 0 ? null : statOf(runFile(record.id, file));
    const machine: Machine = {
      ...written,
      processes,
      hungUp:
        !top && this.terminal !== null && now.elapsed - this.aliveAt < 3 * reader.interval && !statOf(this.terminal),
      strays: this.strays,
      topIsShell: this.topIsShell ?? false,
      hosting,
      harness: account.harness ?? record.harness,
      // Its size is taken after the counters, so that no heartbeat can pass for output.
      events: { beats, reports, bytes: statOfOwn('events')?.size ?? 0 },
      logWrittenAt: record.detached && processes[0]?.io === null ? (statOfOwn('log')?.mtimeMs ?? null) : null,
      faults: [...written.faults, ...findDoubts(placed ?? [])],
      notes: [...written.notes, ...findUnreachable(placed ?? []), ...hearsay.notes],
      wokeAt,
      abandonedAt:
        hosting && !top
          ? this.launcher.deserted(record, this.pid !== undefined, now.wall)
          : this.launcher.abandonedAt(record, table, now.wall),
      connected: hearsay.connected,
      spentInside: Object.values(account.spentInside).reduce((sum, tokens) => sum + tokens, 0),
      loopFindings: hearsay.loopFindings,
    };
    return {
      now,
      record,
      happened: [...this.happened.splice(0), ...happened],
      departed,
      behind: harnesses.behind,
      machine,
    };
  }
}

function findDoubts(placed: Placed[]): Note[] {
  return placed.flatMap(({ sure, harness, session }) =>
    sure ? [] : { is: 'untold', harness: harness.name, session: session.id },
  );
}

function findUnreachable(placed: Placed[]): Note[] {
  return placed.flatMap(({ session: { cannotEnd: why } }) => (why ? { is: 'cannot-end', why } : []));
}
