// A controller for a run that is already there: one being adopted, one whose controller has died or is suspended,
// or the leftovers of one that has ended.
import { setTimeout as sleep } from 'node:timers/promises';
import { wasStopped } from '../core/model/ending';
import { identityOf, isSame } from '../core/model/identity';
import type { RunRecord } from '../core/model/record';
import { answer, type Handover } from '../protocol/helpers';
import { claim, runClaims } from '../store/claims';
import { newerOf, readRecord, readSecrets } from '../store/records';
import { attempt } from '../system/files';
import { markProcess, newMarker } from '../system/markers';
import { knownMembers } from '../system/members';
import { locate } from '../system/place';
import { findProcess, reader, self } from '../system/processes';
import { Controller } from './controller';
import { describeStop } from './explain-end';
import { runFinally } from './finally';
import { HeldRecord, Replaced } from './held-record';
import { loadHosts } from './hosted';
import { type Exit, findAll } from './stop-run';
import { send } from './sweep';
import { Terminal } from './terminal';

/** How soon a shared server that has not ended a session is asked again. */
const ASK_AGAIN_AFTER = 2000;

/** It goes by the newer of what it is `handed` and what is stored. */
export async function attach(id: string, handed: Handover | null): Promise<void> {
  const latest = () =>
    newerOf(
      attempt(() => readRecord(id)),
      handed?.record ?? null,
    );
  const before = latest();
  if (before?.phase !== 'held' || locate(before.place) !== 'here') return;
  const holder = isSame(before.controller, self()) ? null : findProcess(before.controller);
  if (holder && !holder.stopped) return;
  // With nowhere that takes a claim, two controllers are better than none.
  const claimed = attempt(() => claim(runClaims(id), holder));
  // Another may have come, finished and gone since the first read.
  const record = latest();
  if (claimed === false || record?.phase !== 'held') return;

  const held = new HeldRecord(record, handed?.secrets ?? attempt(() => readSecrets(id)), claimed === true);
  const controller = new Controller(held, { terminal: Terminal.of(record.top) });
  try {
    takeHold(held);
    answer({});
    void controller.link.keep();
    void linkRelay(controller);
    const gone = watchWork(held);
    const supervised = controller.superviseTop(gone);
    // Not later, when a stubborn tool has gone too: by then the terminal may be another program's.
    await Promise.race([gone, supervised]);
    if (wasStopped(held.value)) controller.terminal?.reset(describeStop(held.value));
    await supervised;
    controller.terminal?.release();
    while (!held.value.end) await sleep(ASK_AGAIN_AFTER).then(() => controller.superviseTop(watchWork(held)));
    // A second round holds what `--finally` has left running to its limit.
    await Promise.all([runFinally(held).then(() => runFinally(held)), controller.guardLeftovers()]);
    await controller.release();
  } catch (error) {
    if (!(error instanceof Replaced)) throw error;
  }
  // It has been waiting to tell its shell how the run ended.
  if (holder) send(holder, 'SIGCONT');
}

function takeHold(held: HeldRecord): void {
  const { controller: earlier, takeovers, marker } = held.value;
  held.update({
    controller: identityOf(self()),
    takeovers: takeovers + (earlier && !isSame(earlier, self()) ? 1 : 0),
    marker: marker ?? newMarker(),
  });
  const members = findAll(held.value);
  const own = members.filter((member) => !member.shared && !member.inHost && !member.delegated && !member.controls);
  const fresh = marker === null ? held.value.marker : null;
  if (fresh !== null) for (const { pid } of own) markProcess(pid, fresh);
  // A controller killed between starting the harness and recording it leaves only the markers to go by.
  const eldest = own.filter(({ ppid }) => !own.some(({ pid }) => pid === ppid)).sort((a, b) => a.born - b.born)[0];
  const top: RunRecord['top'] =
    held.value.top ?? (eldest && !held.value.end && held.value.hosted.length === 0 ? identityOf(eldest) : null);
  held.update({ top, members: knownMembers(members) });
  if (held.value.hosted.length > 0) loadHosts().catch(() => undefined);
  else if (!held.value.topExit && !members.some((member) => isSame(member, top)))
    held.advance({ type: 'gone', reason: 'lost', exitCode: null, signal: null });
}

/** Returns when the top process and every hosted session are over. Only a parent learns an exit code. */
async function watchWork(held: HeldRecord): Promise<Exit> {
  const isThere = ({ top, hosted, cause }: RunRecord) =>
    (!cause && hosted.some(({ sure }) => sure)) || (attempt(() => findProcess(top) !== null) ?? true);
  while (isThere(held.value)) await sleep(reader.interval / 2);
  return { reason: 'exited', exitCode: null, signal: null, ...held.value.topExit };
}

async function linkRelay(controller: Controller): Promise<void> {
  const { value, secrets } = controller.held;
  if (secrets?.relay)
    controller.relay = new (await import('./relay-link')).RelayLink(value, secrets.env, secrets.relay);
}
