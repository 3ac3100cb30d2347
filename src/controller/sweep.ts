// The stop: ask, wait, force, and scan until nothing is found. No other file sends a run's processes a signal.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Identity, identityOf, isSame } from '../core/model/identity';
import { elapsed } from '../system/clock';
import { attempt } from '../system/files';
import type { Member } from '../system/members';
import { ProcessTable } from '../system/process-table';
import { findProcess, isShell, reader } from '../system/processes';

export interface SweepTarget {
  top: Identity | null;
  /** Whether a marker will find the top process's descendants once it has gone. If not, they are scanned for first. */
  marked: boolean;
  /** `known` are those that the last scan found. */
  scan(table: ProcessTable, known: Member[]): Member[];
  /** When asking turns to force, on the elapsed clock. It can move nearer meanwhile. */
  forceDue(): number;
  /** Those that had TERM from an earlier controller. */
  asked?: Identity[];
  /** May throw, to give the stop up. */
  beforeScan?(): void;
  /** Called before each round of TERM. */
  beforeAsking?(asked: Identity[], members: Member[]): void;
}

export interface Swept {
  forced: boolean;
  /** The shared processes that were spared, and any that KILL did not end. */
  left: Member[];
}

/** How long KILL is repeated before what remains is called a survivor. */
const KILL_FOR = 5000;
/** The controllers of inner runs get this long after their processes' KILL to record it. */
const INNER_RECORDS_IN = 500;
const EMPTY_SCANS = 40;

export async function sweep(target: SweepTarget): Promise<Swept> {
  const began = elapsed();
  const asked = new Map((target.asked ?? []).map((identity) => [identity.pid, identity]));
  // On Windows every signal is a hard kill.
  const forceDue = () => (process.platform === 'win32' ? began : target.forceDue());
  let members: Member[] = [];
  let forcingSince: number | undefined;
  let forced = false;
  const table = new ProcessTable();

  const ask = (wanted: Identity[]) => {
    const fresh = wanted.filter((identity) => !isSame(asked.get(identity.pid), identity)).map(identityOf);
    if (fresh.length === 0) return;
    for (const identity of fresh) asked.set(identity.pid, identity);
    target.beforeAsking?.([...asked.values()], members);
    // A stopped process acts on TERM only after CONT.
    for (const identity of fresh) send(identity, 'SIGTERM', 'SIGCONT');
  };

  const top = target.marked && began < forceDue() ? attempt(() => findProcess(target.top)) : null;
  if (top && !isShell(reader.argv(top.pid))) ask([top]);

  for (let pause = 2; ; pause = Math.min(pause * 1.5, reader.interval / 10)) {
    target.beforeScan?.();
    const scan = (each: ProcessTable) => target.scan(each, members);
    const found = attempt(() => {
      table.refresh();
      const some = scan(table);
      return some.some((member) => !member.shared) ? some : scanSurely(scan);
    });
    if (!found) {
      // Unknown is not "none", and nothing is signalled on a guess.
      await sleep(reader.interval);
      continue;
    }
    members = found;
    const alive = members.filter((member) => !member.shared);
    const now = elapsed();
    if (alive.length === 0) return { forced, left: members };
    if (now >= forceDue()) {
      forcingSince ??= now;
      if (now - forcingSince > KILL_FOR) return { forced, left: members };
      const waiting = now - forcingSince < INNER_RECORDS_IN;
      for (const member of alive) forced = (!(member.controls && waiting) && send(member, 'SIGKILL')) || forced;
      if (now - forcingSince < INNER_RECORDS_IN * 2) pause = 2;
    } else {
      const topMember = alive.find((member) => isSame(member, target.top));
      if (!topMember || now >= (began + forceDue()) / 2) ask(alive.filter((member) => !member.delegated));
      else if (!asked.has(topMember.pid)) ask(throughShells(topMember, alive));
    }
    await sleep(now >= forceDue() ? pause : Math.max(1, Math.min(pause, forceDue() - elapsed())));
  }
}

/**
 * Scans from scratch. A process can fork and exit between being listed and being read, so finding nothing is believed
 * only of a scan during which nothing started, or of many in a row.
 */
export function scanSurely(scan: (table: ProcessTable) => Member[]): Member[] {
  const table = new ProcessTable();
  for (let scans = 1; ; scans++) {
    const startedBefore = reader.lastStarted();
    table.refresh();
    const members = scan(table);
    const sure = startedBefore === null ? scans >= 2 : startedBefore === reader.lastStarted() || scans >= EMPTY_SCANS;
    if (sure || members.some((member) => !member.shared)) return members;
  }
}

/** A process and, if it is a shell, which forwards nothing, its children. */
function throughShells(parent: Member, members: Member[]): Member[] {
  const children = isShell(reader.argv(parent.pid))
    ? members.filter((each) => each.ppid === parent.pid && !each.delegated)
    : [];
  return [parent, ...children.flatMap((child) => throughShells(child, members))];
}

/** Signals a process if it is still the one that was meant. One that refuses is found again by the next scan. */
export function send(identity: Identity, ...signals: NodeJS.Signals[]): boolean {
  if (!attempt(() => findProcess(identity))) return false;
  return signals.map((signal) => attempt(() => process.kill(identity.pid, signal)))[0] === true;
}
