// A controller for a run that is already there: one being adopted, one whose controller has died or is suspended,
// or the leftovers of one that has ended.
import { setTimeout as sleep } from 'node:timers/promises';
import { identityOf, isSame } from '../core/model/identity';
import type { RunRecord } from '../core/model/record';
import { claim } from '../store/claims';
import { runFile } from '../store/paths';
import { readRecord, readSecrets } from '../store/records';
import { attempt } from '../system/files';
import { markProcess, newMarker } from '../system/markers';
import { knownMembers } from '../system/members';
import { locate } from '../system/place';
import { findProcess, reader, self } from '../system/processes';
import { Controller, type Exit } from './controller';
import { runFinally } from './finally';
import { HeldRecord, Replaced } from './held-record';
import { loadHosts } from './hosted';
import { send } from './sweep';

/** How soon a shared server that has not ended a session is asked again. */
const ASK_AGAIN_AFTER = 2000;

export async function attach(id: string): Promise<void> {
  const before = readRecord(id);
  const holder = before && locate(before.place) === 'here' ? findProcess(before.controller) : null;
  if (before?.phase !== 'held' || locate(before.place) !== 'here' || (holder && !holder.stopped)) return;
  // With a disk that takes no claim, two controllers are better than none.
  const claimed = attempt(() => claim(runFile(id, 'claims'), holder));
  // Another may have come, finished and gone since the first read.
  const record = readRecord(id);
  if (claimed === false || record?.phase !== 'held') return;

  const held = new HeldRecord(
    record,
    attempt(() => readSecrets(id)),
    claimed === true,
  );
  const controller = new Controller(held);
  try {
    takeHold(held, controller);
    void controller.link.keep();
    void serveRelay(held, controller);
    await controller.superviseTop(watchWork(held));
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

function takeHold(held: HeldRecord, controller: Controller): void {
  const { controller: earlier, takeovers, marker } = held.value;
  held.update({
    controller: identityOf(self()),
    takeovers: takeovers + (earlier ? 1 : 0),
    marker: marker ?? newMarker(),
  });
  const members = controller.findAll();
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

/** The harness keeps its network if we serve the same port and credential, which a suspended controller may still hold. */
async function serveRelay({ secrets }: HeldRecord, controller: Controller): Promise<void> {
  if (!secrets?.relay) return;
  const { Relay } = await import('./relay');
  for (let pause = 20; !controller.relay; pause = Math.min(pause * 2, 1000)) {
    controller.relay = await Relay.start(secrets.relay, secrets.env).catch(() => sleep(pause, null));
  }
}
