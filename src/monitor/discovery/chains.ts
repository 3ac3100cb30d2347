import { homedir } from 'node:os';
import type { Moment } from '../../core/model/deadline';
import { isSame } from '../../core/model/identity';
import type { HarnessProcess } from '../../harnesses/adapter';
import type { ProcessInfo } from '../../system/process-reader';
import { reader } from '../../system/processes';
import type { Candidate, Discovery } from './discovery';

export interface Chain {
  head: Candidate;
  /** The outermost wrapper first. */
  processes: ProcessInfo[];
  /** Another harness started it, as a tool. */
  nested: boolean;
}

/** Groups a run's harness processes: one that a wrapper of its own kind started, under the same sid, is that wrapper's. */
export function findChains(members: ProcessInfo[], discovery: Discovery): Chain[] {
  const byPid = new Map(members.map((member) => [member.pid, member]));
  const candidateOf = (member: ProcessInfo) => {
    const candidate = discovery.candidates.get(member.pid);
    return isSame(candidate?.info, member) ? candidate : undefined;
  };
  const chains = new Map<number, Chain>();
  for (const member of members.filter(candidateOf).sort((a, b) => a.born - b.born || a.pid - b.pid)) {
    const head = candidateOf(member);
    let above = byPid.get(member.ppid);
    let crossed = member.leader;
    for (; above && !candidateOf(above); above = byPid.get(above.ppid)) crossed ||= above.leader;
    const outer = above && chains.get(above.pid);
    if (outer && !crossed && outer.head.harness === head?.harness && isSameWork(outer.head, head)) {
      outer.processes.push(member);
      chains.set(member.pid, outer);
    } else if (head) {
      chains.set(member.pid, { head, processes: [member], nested: !!outer && !outer.head.harness.unreadable });
    }
  }
  return [...new Set(chains.values())];
}

/** A client can start a shared server without giving it a sid of its own. */
function isSameWork(outer: Candidate, inner: Candidate): boolean {
  return inner.role === outer.role || !['server', 'part'].includes(inner.role);
}

export function processOf({ head: { info, cwd }, processes }: Chain, now: Moment): HarnessProcess {
  const env = reader.environment(info.pid);
  const startedAt = Math.floor(now.wall - (now.elapsed - info.born));
  return { chain: processes, startedAt, cwd, env, home: env.HOME || homedir(), rivalSeenAt: -Infinity };
}
