import type { RunRecord } from '../../core/model/record';
import { markProcess, sparedMarker } from '../../system/markers';
import type { Member } from '../../system/members';
import { reader } from '../../system/processes';

/** Takes the run's marker off its new shared servers, so that nothing that they start from now on is taken for the run's. */
export function markSpared({ marker }: RunRecord, before: Member[], members: Member[]): void {
  if (marker === null) return;
  const known = new Set(before.filter(({ shared }) => shared).map(({ pid }) => pid));
  for (const { pid, shared, inHost } of members) {
    if (!shared || known.has(pid)) continue;
    const carried = reader.marker(pid);
    // An adopted run's server may be from before its marker. A harness's is known without one.
    if (carried === marker || (carried === null && !inHost)) markProcess(pid, sparedMarker(marker));
  }
}
