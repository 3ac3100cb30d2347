// What a harness that marks its tools with nothing of its own has probably left running.
import type { Account } from '../../core/model/account';
import type { RunRecord } from '../../core/model/record';
import { findDescriptor } from '../../harnesses/descriptors';
import { isUnder } from '../../store/paths';
import type { ProcessInfo } from '../../system/process-reader';
import type { ProcessTable } from '../../system/process-table';
import { ancestorsOf, reader } from '../../system/processes';
import type { Discovery } from './discovery';

/** Processes that carry the harness's flag, began in the run's folder while it ran, and are under no harness now. */
export function findStrays(
  { harness, origin, cwd, born }: RunRecord,
  table: ProcessTable,
  discovery: Discovery,
): NonNullable<Account['strays']> {
  const flag = findDescriptor(harness)?.marks?.flag;
  // A launched run's markers leave no doubt.
  if (!flag || origin === 'launched') return [];
  const isHarness = ({ pid }: ProcessInfo) => discovery.candidates.has(pid);
  const isStray = (info: ProcessInfo) =>
    reader.environment(info.pid)[flag] !== undefined &&
    isUnder(reader.cwd(info.pid) ?? '/', cwd) &&
    ![info, ...ancestorsOf(info)].some(
      (each) => isHarness(each) || (each.born < born && reader.environment(each.pid)[flag] !== undefined),
    );
  const younger = table.all().filter((info) => info.born >= born && table.current(info.pid));
  return younger.filter(isStray).map(({ pid, start, name }) => ({ pid, start, name }));
}
