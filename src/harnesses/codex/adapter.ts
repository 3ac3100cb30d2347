// Codex: it holds its sessions' rollout files open.
import type { Adapter, HarnessProcess, LocatedSession, Locator } from '../adapter';
import { followRollouts, type Rollout } from './open-rollouts';
import { codexRollout } from './rollout';

export const adapter: Adapter = { format: codexRollout, createLocator };

function createLocator(process: HarnessProcess): Locator {
  const listRollouts = followRollouts(process);
  return () => ({ sessions: groupByParent(listRollouts()) });
}

/** `rollouts` are in order of their start. */
function groupByParent(rollouts: Rollout[]): LocatedSession[] {
  const sessions: LocatedSession[] = [];
  const byThread = new Map<string, LocatedSession>();
  // Names give the time only to a second, in which a subagent can follow its parent.
  for (const { path, id, parent } of rollouts.toSorted(
    (a, b) => Number(a.parent !== null) - Number(b.parent !== null),
  )) {
    let session = parent === null ? undefined : (byThread.get(parent) ?? sessions[0]);
    if (session) session.transcripts.push({ path, subagent: id });
    else sessions.unshift((session = { id, transcripts: [{ path }] }));
    byThread.set(id, session);
  }
  return sessions;
}
