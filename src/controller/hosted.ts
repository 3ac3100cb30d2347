// Asks shared servers to end a run's sessions.
import { messageOf } from '../core/model/errors';
import type { Holding, Unstopped } from '../core/model/hosted';
import type { RunRecord } from '../core/model/record';
import { mayBeHarness, recognise, roleOf } from '../harnesses/recognise';
import { attempt } from '../system/files';
import type { ProcessInfo } from '../system/process-reader';
import { ProcessTable } from '../system/process-table';
import { findProcess, reader } from '../system/processes';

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
  const table = attempt(() => ProcessTable.read());
  const serves = ({ pid, name }: ProcessInfo) => {
    const found = mayBeHarness(name) && reader.isOwn(pid) ? recognise(reader.argv(pid), name) : null;
    return found?.harness.name === harness && roleOf(found.harness, found.args) === 'server';
  };
  const server = table?.all().find(serves);
  return server
    ? [{ harness, session: '', server: server.pid, why: 'the monitor, which would know which, does not answer' }]
    : [];
}
