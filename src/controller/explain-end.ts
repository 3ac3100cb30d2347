// What a controller says as its run ends.
import { wasStopped } from '../core/model/ending';
import type { RunRecord } from '../core/model/record';
import { describeCause, describeUnstopped, nameProcesses } from '../core/present/wording';
import { say } from './say';
import type { Terminal } from './terminal';

/** To whoever started the run. */
export function explainEnd(record: RunRecord, terminal: Terminal | null): void {
  const { id, name, end, members, unstopped } = record;
  const stopped = wasStopped(record);
  // However the top process went, a TUI below it may have had no time to tidy up.
  if (stopped || end?.signal === 'SIGKILL') terminal?.reset();
  const again = end ? '' : ' It will be asked again.';
  if (unstopped.length > 0) say(`could not stop ${name} (${id}): ${describeUnstopped(unstopped)}.${again}`);
  else if (!end) say(`${name} (${id}) goes on in a shared server, under its limits. To end it: stallwatch stop ${id}`);
  if (!end) return;
  const left = members.filter((member) => !member.shared);
  const spared = members.filter((member) => member.shared);
  if (stopped && left.length > 0) say(`could not stop ${nameProcesses(left)} of ${name} (${id}).`);
  else if (stopped && unstopped.length === 0) say(describeStop(record));
  else if (left.length > 0) say(`${name} left ${nameProcesses(left)} running. To end that: stallwatch stop ${id}`);
  if (stopped && spared.length > 0) say(`spared what may be shared: ${nameProcesses(spared)}.`);
}

export function describeStop({ id, name, cause, end }: RunRecord): string {
  return `${name} (${id}) was ${describeCause(cause?.reason ?? '', cause?.limit ?? null)}${end?.forced ? ', by force' : ''}.`;
}
