// Whether whatever launched a run has gone. A parent pid of 1 is not the test: subreapers adopt orphans too.
import type { RunRecord } from '../../core/model/record';
import type { ProcessInfo } from '../../system/process-reader';
import type { ProcessTable } from '../../system/process-table';
import { reader } from '../../system/processes';

/** What a container's first process starts this soon, it started itself. */
const ENTRY_POINT_WITHIN = 1000;

export class LauncherWatch {
  private parent: number | null;
  private goneAt: number | null = null;
  private looked = false;
  private hadLeader = false;

  constructor(record: RunRecord) {
    this.parent = record.launcher;
  }

  /** When a session in a shared server was left by its client. One with a worker of its own was meant to go on alone. */
  deserted({ deadline, detached, top }: RunRecord, hasProcess: boolean, now: number): number | null {
    if (deadline || detached || !top || hasProcess) return (this.goneAt = null);
    return (this.goneAt ??= now);
  }

  /** When the launcher was found gone, for a run that nothing else will end. */
  abandonedAt(record: RunRecord, table: ProcessTable, now: number): number | null {
    if (record.deadline || record.detached) return null;
    if (this.goneAt !== null) return this.goneAt;
    // The launcher of a controller that has been replaced is no longer known.
    const anchor = record.origin === 'launched' ? (record.takeovers === 0 ? record.controller : null) : record.top;
    const info = anchor && table.current(anchor.pid);
    if (!info) return null;
    this.parent ??= info.ppid;
    const first = !this.looked;
    this.looked = true;
    // A loop above it is an orphan too once the shell that led their session has gone.
    const leader = !info.sid || info.leader ? null : table.current(info.sid);
    if (first) this.hadLeader = leader !== null;
    const lostSession = this.hadLeader && !leader && info.terminal === 'none';
    if (info.ppid !== this.parent || lostSession || (first && wasAdoptedByInit(info, table))) {
      this.goneAt = first ? record.startedAt : now;
    }
    return this.goneAt;
  }
}

function wasAdoptedByInit(info: ProcessInfo, table: ProcessTable): boolean {
  const parent = table.known(info.ppid);
  if (!parent) return false;
  if (!info.leader && info.sid !== parent.sid) return true;
  if (parent.pid !== 1 && parent.name !== 'systemd') return false;
  const env = reader.environment(info.pid);
  const service = env.SYSTEMD_EXEC_PID === String(info.pid) || (env.XPC_SERVICE_NAME ?? '0') !== '0';
  return !service && info.terminal !== 'foreground' && info.born - parent.born > ENTRY_POINT_WITHIN;
}
