// Which processes are a run's, with those of the runs inside it.
import { type Identity, isSame } from '../core/model/identity';
import type { RunRecord, Sampled } from '../core/model/record';
import type { HostTest } from './in-hosts';
import { runTags, sparedMarker } from './markers';
import { findMembers, type Member, type Scope } from './members';
import type { ProcessTable } from './process-table';

interface Inner {
  /** Its controller and all below it, if that lives. */
  controlling: Member[];
  members: Member[];
}

/** Every run around an inner one asks for the same, so it is worked out once for each look at the processes. */
const inners = new WeakMap<RunRecord, Inner & { table: ProcessTable; refreshes: number }>();

/** A run's own members, and the controllers and members of those of `others` that were started inside it, at any depth. */
export function findRunMembers(
  table: ProcessTable,
  record: RunRecord,
  sampled: Sampled | undefined,
  others: RunRecord[],
  isHost: HostTest,
): Member[] {
  const members = new Map(findMembers(table, scopeOf(record, isHost, sampled)).map((member) => [member.pid, member]));
  const inside = new Set([record.id]);
  const holds = (identity: Identity | null) => {
    const member = identity && members.get(identity.pid);
    return isSame(member, identity) && !member?.shared;
  };
  const isInside = ({ id, parent, controller, top, born }: RunRecord) =>
    !inside.has(id) && (inside.has(parent ?? '') || holds(controller) || (born >= record.born && holds(top)));
  // Outermost first, so that the last word on a process is that of the run that it is nearest to.
  const candidates = others.some(isInside) ? [...others].sort((a, b) => a.born - b.born) : [];
  const controllers: (Identity | null)[] = [];
  for (let inner = candidates.find(isInside); inner; inner = candidates.find(isInside)) {
    inside.add(inner.id);
    controllers.push(inner.controller);
    const { controlling, members: own } = lookInside(table, inner, isHost);
    for (const member of [...controlling, ...own]) {
      const delegated = controlling.length > 0 || (members.get(member.pid)?.delegated ?? false);
      members.set(member.pid, { ...member, delegated });
    }
  }
  for (const controller of controllers) {
    const member = controller && members.get(controller.pid);
    if (member && isSame(member, controller)) Object.assign(member, { controls: true, delegated: false });
  }
  return [...members.values()];
}

function lookInside(table: ProcessTable, record: RunRecord, isHost: HostTest): Inner {
  const known = inners.get(record);
  if (known?.table === table && known.refreshes === table.refreshes) return known;
  const scope = scopeOf(record, isHost);
  const above = { ...scope, hosted: [], top: record.controller, known: [], tags: [], sparedTag: undefined };
  const inner = { controlling: findMembers(table, above), members: findMembers(table, scope) };
  inners.set(record, { ...inner, table, refreshes: table.refreshes });
  return inner;
}

function scopeOf(record: RunRecord, isHost: HostTest, sampled?: Sampled): Scope {
  // A harness's own variable holds a pid or a session, which a later run may have too.
  const harnessTags = record.end ? [] : (sampled?.tags ?? []);
  return {
    top: record.top,
    known: [...record.members, ...(sampled?.members ?? [])],
    tags: [...runTags(record.id, record.marker), ...harnessTags],
    sparedTag: record.marker === null ? undefined : `marker=${sparedMarker(record.marker)}`,
    born: record.born,
    multiplexer: record.multiplexer,
    hosted: record.hosted,
    isHost,
  };
}
