import { homedir } from 'node:os';
import { isSame } from '../../core/model/identity';
import type { Descriptor } from '../../harnesses/descriptor';
import { mayBeHarness, recognise, type Role, roleOf } from '../../harnesses/recognise';
import { isUnder } from '../../store/paths';
import { realPath } from '../../system/files';
import type { ProcessInfo } from '../../system/process-reader';
import type { ProcessTable } from '../../system/process-table';
import { reader } from '../../system/processes';

export interface Candidate {
  info: ProcessInfo;
  harness: Descriptor;
  args: string[];
  role: Role;
  cwd: string | null;
}

/** The user's processes that look like a harness. A look proves no ownership: it only says which transcripts to read. */
export class Discovery {
  readonly candidates = new Map<number, Candidate>();

  /** Takes in the table's new processes, and says whether any is a harness. */
  update(table: ProcessTable): boolean {
    let found = false;
    for (const info of table.arrivals) {
      const known = this.candidates.get(info.pid);
      const match = mayBeHarness(info.name) ? recognise(table.argv(info.pid), info.name) : null;
      if (!match || !reader.isOwn(info.pid)) this.candidates.delete(info.pid);
      else
        this.candidates.set(info.pid, {
          info,
          ...match,
          role: roleOf(match.harness, match.args),
          cwd: reader.cwd(info.pid),
        });
      found ||= match !== null && !isSame(known?.info, info);
    }
    return found;
  }

  forgetGone(table: ProcessTable): void {
    for (const [pid, { info }] of this.candidates) if (!isSame(table.current(pid), info)) this.candidates.delete(pid);
  }

  /** Whether a harness of this kind, other than these processes, works in a folder. */
  hasRival(harness: Descriptor, cwd: string | null, isOwn: (candidate: Candidate) => boolean): boolean {
    for (const candidate of this.candidates.values()) {
      if (candidate.harness === harness && candidate.cwd === cwd && candidate.role !== 'errand' && !isOwn(candidate))
        return true;
    }
    return false;
  }
}

/** Whether a process works for the user, and is not a shared server, a part of one or a command to one. */
export function isAgent({ role }: Candidate): boolean {
  return role === 'alone' || role === 'client' || role === 'maybeClient';
}

/** Whether the `discoverIn` setting lets a harness in this folder be listed. */
export function mayDiscover(cwd: string | null, folders: string[]): boolean {
  return folders.length === 0 || folders.some((folder) => cwd && isUnder(cwd, realPath(folder.replace(/^~/, homedir))));
}
