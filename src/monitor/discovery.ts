import { homedir } from 'node:os';
import { isSame } from '../core/record';
import { HARNESSES } from '../harnesses/all';
import type { Harness } from '../harnesses/harness';
import { mayBeHarness, recognise } from '../harnesses/programs';
import { isUnder } from '../store/paths';
import { realPath } from '../system/files';
import type { ProcessInfo } from '../system/process-reader';
import type { ProcessTable } from '../system/process-table';
import { reader } from '../system/processes';

export interface Sighting {
  info: ProcessInfo;
  harness: Harness;
  grace: number | undefined;
  args: string[];
  cwd: string | null;
}

/** The user's processes that look like a harness. A look proves no ownership: it only says which records to read. */
export class Discovery {
  readonly sightings = new Map<number, Sighting>();

  /** Takes in the table's new processes, and says whether any is a harness. */
  update(table: ProcessTable): boolean {
    let found = false;
    for (const info of table.arrivals) {
      const known = this.sightings.get(info.pid);
      const match = mayBeHarness(info.name) ? recognise(table.argv(info.pid), info.name) : null;
      if (!match || !reader.isOwn(info.pid)) this.sightings.delete(info.pid);
      else
        this.sightings.set(info.pid, {
          info,
          harness: HARNESSES[match.name],
          grace: match.grace,
          args: match.args,
          cwd: reader.cwd(info.pid),
        });
      found ||= match !== null && !isSame(known?.info, info);
    }
    return found;
  }

  forgetGone(table: ProcessTable): void {
    for (const [pid, { info }] of this.sightings) if (!isSame(table.current(pid), info)) this.sightings.delete(pid);
  }

  /** Whether a harness of this kind, other than these processes, works in a folder. */
  hasRival(harness: Harness, cwd: string | null, isOwn: (sighting: Sighting) => boolean): boolean {
    for (const sighting of this.sightings.values()) {
      if (sighting.harness === harness && sighting.cwd === cwd && !isOwn(sighting)) return true;
    }
    return false;
  }
}

/** Whether the `discoverIn` setting lets a harness in this folder be listed. */
export function mayDiscover(cwd: string | null, folders: string[]): boolean {
  return folders.length === 0 || folders.some((folder) => cwd && isUnder(cwd, realPath(folder.replace(/^~/, homedir))));
}
