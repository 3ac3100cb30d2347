// What a harness that marks its tools with nothing of its own has probably left running.
import type { Account } from '../../core/model/account';
import type { RunRecord } from '../../core/model/record';
import { findDescriptor } from '../../harnesses/descriptors';
import { isUnder } from '../../store/paths';
import type { ProcessInfo } from '../../system/process-reader';
import type { ProcessTable } from '../../system/process-table';
import { ancestorsOf, reader } from '../../system/processes';
import type { Discovery } from './discovery';

/** Processes that carry the harness's flag, began in the run's folder before `until`, and can be no other harness's or run's. */
export function findStrays(
  { harness, origin, cwd, born }: RunRecord,
  until: number,
  table: ProcessTable,
  discovery: Discovery,
): NonNullable<Account['strays']> {
  const flag = findDescriptor(harness)?.marks?.flag;
  // A launched run's markers leave no doubt.
  if (!flag || origin === 'launched') return [];
  const hasFlag = ({ pid }: ProcessInfo) => reader.environment(pid)[flag] !== undefined;
  const rivals = [...discovery.candidates.values()].filter(
    (each) => each.harness.name === harness && table.current(each.info.pid),
  );
  const isStray = (info: ProcessInfo) => {
    const folder = reader.cwd(info.pid) ?? '/';
    if (!hasFlag(info) || !isUnder(folder, cwd) || table.tags(info.pid).some((tag) => tag.startsWith('run=')))
      return false;
    if (rivals.some((rival) => rival.info.born <= info.born && isUnder(folder, rival.cwd ?? '/'))) return false;
    return !ancestorsOf(info).some((each) => discovery.candidates.has(each.pid) || (each.born < born && hasFlag(each)));
  };
  const meanwhile = table.all().filter((info) => info.born >= born && info.born <= until && table.current(info.pid));
  return meanwhile.filter(isStray).map(({ pid, start, name }) => ({ pid, start, name }));
}
