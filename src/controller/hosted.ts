// Asks shared servers to end a run's sessions.
import { messageOf } from '../core/model/errors';
import type { Holding, Unstopped } from '../core/model/hosted';
import { judgedLimits } from '../core/model/limits';
import type { RunRecord } from '../core/model/record';
import { mayBeHarness, recognise, roleOf } from '../harnesses/recognise';
import { elapsed } from '../system/clock';
import { attempt } from '../system/files';
import type { ProcessInfo } from '../system/process-reader';
import { ProcessTable } from '../system/process-table';
import { findProcess, reader } from '../system/processes';

/** No client begins a session sooner. */
const CLIENT_TAKES = 100;

export interface Asked {
  /** Those of which nothing more is to be had, so that their processes may be swept. */
  over: Holding[];
  /** Those whose server is there and has not ended them. They are to be asked again. */
  pending: Holding[];
  unstopped: Unstopped[];
}

/** It is loaded as soon as it may be needed, so that a stop does not wait for that. */
export const loadHosts = () => import('../harnesses/hosts');

export async function endSessions(holdings: Holding[]): Promise<Asked> {
  const asked: Asked = { over: [], pending: [], unstopped: [] };
  const end = async (holding: Holding) => {
    const { harness, session, server } = holding.ref;
    const named = { harness, session, server: server.pid };
    if (!holding.sure) return void asked.unstopped.push({ ...named, why: null });
    try {
      await (await loadHosts()).loadHost(harness).endSession(holding.ref);
      asked.over.push(holding);
    } catch (error) {
      asked.unstopped.push({ ...named, why: messageOf(error) });
      const canBeAsked = attempt(() => findProcess(server) !== null) ?? true;
      (canBeAsked ? asked.pending : asked.over).push(holding);
    }
  };
  await Promise.all(holdings.map(end));
  return asked;
}

/** For a run of which the monitor has said nothing: the server that may be working for it. */
export function findUntold({ handsOver, harness, hosted }: RunRecord): Unstopped[] {
  if (handsOver === null || hosted.length > 0) return [];
  const server = findServer(harness);
  return server
    ? [{ harness, session: '', server: server.pid, why: 'the monitor, which would know which, does not answer' }]
    : [];
}

/** A script may have left work in any shared server that runs, and its limits would not hold for that. */
export function mayHaveHandedOver({ harness, born, deadline, limits }: RunRecord): boolean {
  const limited = deadline !== null || judgedLimits(limits).length > 0;
  return limited && harness === 'other' && elapsed() - born > CLIENT_TAKES && findServer(null) !== undefined;
}

function findServer(harness: string | null): ProcessInfo | undefined {
  const serves = ({ pid, name }: ProcessInfo) => {
    const found = mayBeHarness(name) && reader.isOwn(pid) ? recognise(reader.argv(pid), name) : null;
    return (
      found && (harness ?? found.harness.name) === found.harness.name && roleOf(found.harness, found.args) === 'server'
    );
  };
  return attempt(() => ProcessTable.read())
    ?.all()
    .find(serves);
}
