// What closed runs have spared, such as a tmux server: whose it is, when it goes, and that it was cleaned up.
import { type Identity, isSame } from '../../core/model/identity';
import { isLoopId } from '../../core/model/loop-id';
import type { Run } from '../../core/model/run';
import { readAccount, writeAccount } from '../../store/accounts';
import { endedIds } from '../../store/history';
import { readRecord } from '../../store/records';
import { attempt } from '../../system/files';
import type { ProcessTable } from '../../system/process-table';

const RUNS_SEARCHED = 500;

/** The leftovers that clients have been shown. When one goes, the history has changed. */
export class ShownLeftovers {
  private readonly pids = new Set<number>();

  note(runs: Run[]): void {
    for (const { pid } of runs.flatMap(({ leftovers }) => leftovers)) this.pids.add(pid);
  }

  anyGone(table: ProcessTable): boolean {
    const gone = [...this.pids].filter((pid) => !table.current(pid));
    for (const pid of gone) this.pids.delete(pid);
    return gone.length > 0;
  }
}

/** The closed run that left a process running. `since` is when that started. */
export function findSparer(process: Identity, since: number): string | undefined {
  const lists = (members: Identity[] = []) => members.some((member) => isSame(member, process));
  const ids = endedIds(since).filter((id) => !isLoopId(id));
  return ids
    .slice(0, RUNS_SEARCHED)
    .find((id) => attempt(() => lists(readRecord(id)?.members) || lists(readAccount(id)?.members)));
}

export function noteCleanedUp(id: string, process: { name: string; pid: number }): void {
  const account = readAccount(id);
  if (account) writeAccount(id, { ...account, cleanedUp: [...account.cleanedUp, process] });
}
