import { isSame } from '../core/model/identity';
import { elapsed } from './clock';
import { multiplexerOf, tagsOf } from './markers';
import type { ProcessInfo } from './process-reader';
import { isChildOf, isShell, reader } from './processes';

interface Entry {
  info: ProcessInfo;
  /** The refresh in which `info` was read. */
  read: number;
  /** How many refreshes it has been through while young. */
  looks: number;
  argv?: string[];
  marks?: { tags: string[]; multiplexer: string };
}

/** A new process may be a fork that has yet to exec, so it is read again until it is this old. */
const YOUNG = 1500;
const MOST_PROBED = 300;
/** A listing also clears out the processes that have gone. */
const LIST_EVERY = 60_000;
const SHELLS_EVERY = 1900;

/** The machine's processes, read once each unless asked for again. One that is new or renamed is in `arrivals`. */
export class ProcessTable {
  arrivals: ProcessInfo[] = [];
  refreshes = 0;
  private readonly entries = new Map<number, Entry>();
  private readonly children = new Map<number, Set<Entry>>();
  private readonly tagged = new Map<string, Set<Entry>>();
  private readonly young = new Set<Entry>();
  private unmarked = new Set<Entry>();
  private markedSince = Infinity;
  private markedIn = -1;
  /** The last pid given out, as of the last two refreshes. */
  private started: [number | null, number | null] = [null, null];
  private listedAt = -Infinity;
  /** Those that are no longer young and have yet to be told from shells. */
  private readonly unsorted = new Set<Entry>();
  private readonly shells = new Set<Entry>();
  private shellsReadAt = elapsed();
  private shellsStarted: number | null = null;

  /** A table of the processes as they are now. */
  static read(): ProcessTable {
    const table = new ProcessTable();
    table.refresh();
    return table;
  }

  /** Notices new processes. Throws if they cannot be listed. */
  refresh(): void {
    const lastStarted = reader.lastStarted();
    const now = elapsed();
    const [from, previous] = this.started;
    this.refreshes++;
    this.arrivals = [];
    const few = lastStarted !== null && from !== null && lastStarted >= from && lastStarted - from <= MOST_PROBED;
    // A pid is given out a moment before its process can be read, so each is tried in two refreshes.
    if (few && now - this.listedAt < LIST_EVERY) this.probe(from + 1, lastStarted);
    else this.list(now, lastStarted !== null);
    this.started = [previous ?? (lastStarted && lastStarted - 1), lastStarted];
    for (const entry of this.young) {
      if (entry.looks++ === 1) this.forgetDetails(entry);
      if (!this.current(entry.info.pid)) continue;
      if (now - entry.info.born <= YOUNG) continue;
      this.young.delete(entry);
      this.unsorted.add(entry);
    }
    if (now - this.shellsReadAt >= SHELLS_EVERY && lastStarted !== this.shellsStarted)
      this.rereadShells(now, lastStarted);
  }

  /** Tries the pids that have been given out, which is far cheaper than listing a thousand old ones. */
  private probe(first: number, last: number): void {
    for (let pid = first; pid <= last; pid++) {
      const info = reader.get(pid);
      if (info) this.put(info);
    }
  }

  private list(now: number, reuse: boolean): void {
    const listed = reader.list(reuse && this.entries.size > 0 ? (pid) => this.entries.get(pid)?.info : undefined);
    this.listedAt = now;
    for (const info of listed) if (info !== this.entries.get(info.pid)?.info) this.put(info);
    if (listed.length === this.entries.size) return;
    const alive = new Set(listed.map((info) => info.pid));
    for (const entry of this.entries.values()) if (!alive.has(entry.info.pid)) this.remove(entry);
  }

  /** A shell can become anything by `exec`, at any age. Every harness then starts threads, which take pids. */
  private rereadShells(now: number, lastStarted: number | null): void {
    for (const entry of this.unsorted) if (isShell(this.argv(entry.info.pid))) this.shells.add(entry);
    this.unsorted.clear();
    for (const entry of this.shells) this.current(entry.info.pid);
    this.shellsReadAt = now;
    this.shellsStarted = lastStarted;
  }

  /** A process as it was last read. */
  known(pid: number): ProcessInfo | null {
    return this.entries.get(pid)?.info ?? null;
  }

  all(): ProcessInfo[] {
    return [...this.entries.values()].map((entry) => entry.info);
  }

  /** A process as of this refresh. */
  current(pid: number): ProcessInfo | null {
    const entry = this.entries.get(pid);
    if (!entry || entry.read === this.refreshes) return entry?.info ?? null;
    const info = reader.get(pid);
    if (info) this.put(info);
    else this.remove(entry);
    return info;
  }

  childrenOf(parent: ProcessInfo): ProcessInfo[] {
    const children = this.children.get(parent.pid);
    return children ? [...children].map((entry) => entry.info).filter((child) => isChildOf(child, parent)) : [];
  }

  /** These processes and their descendants, by pid. A child that is not `wanted` is left out with all below it. */
  below(roots: ProcessInfo[], wanted: (child: ProcessInfo) => boolean = () => true): Map<number, ProcessInfo> {
    const found = new Map(roots.map((root) => [root.pid, root]));
    for (const parent of found.values()) {
      for (const { pid } of this.childrenOf(parent)) {
        const child = found.has(pid) ? null : this.current(pid);
        if (child && wanted(child)) found.set(pid, child);
      }
    }
    return found;
  }

  tags(pid: number): string[] {
    const entry = this.entries.get(pid);
    return entry ? this.marksOf(entry).tags : [];
  }

  argv(pid: number): string[] {
    const entry = this.entries.get(pid);
    return entry ? (entry.argv ??= reader.argv(pid)) : [];
  }

  multiplexer(pid: number): string {
    const entry = this.entries.get(pid);
    return entry ? this.marksOf(entry).multiplexer : '';
  }

  /** The processes that carry a mark and were born at `since` or later. Older ones' environments are never read. */
  withTag(tag: string, since: number): ProcessInfo[] {
    if (since < this.markedSince || this.markedIn !== this.refreshes) {
      const pending = since < this.markedSince ? this.entries.values() : this.unmarked;
      this.markedSince = Math.min(since, this.markedSince);
      this.markedIn = this.refreshes;
      for (const entry of pending) if (entry.info.born >= this.markedSince) this.marksOf(entry);
      this.unmarked = new Set();
    }
    return [...(this.tagged.get(tag) ?? [])].map((entry) => entry.info).filter((info) => info.born >= since);
  }

  private marksOf(entry: Entry): NonNullable<Entry['marks']> {
    if (entry.marks) return entry.marks;
    const env = reader.environment(entry.info.pid);
    entry.marks = { tags: tagsOf(env, reader.marker(entry.info.pid)), multiplexer: multiplexerOf(env) };
    for (const tag of entry.marks.tags) index(this.tagged, tag, entry);
    return entry.marks;
  }

  private put(info: ProcessInfo): void {
    let entry = this.entries.get(info.pid);
    if (entry && isSame(entry.info, info)) {
      const before = entry.info;
      entry.info = info;
      entry.read = this.refreshes;
      if (before.name !== info.name) this.forgetDetails(entry);
      if (before.ppid === info.ppid) return;
      unindex(this.children, before.ppid, entry);
    } else {
      if (entry) this.remove(entry);
      entry = { info, read: this.refreshes, looks: 0 };
      this.entries.set(info.pid, entry);
      this.young.add(entry);
      this.forgetDetails(entry);
    }
    index(this.children, info.ppid, entry);
  }

  private forgetDetails(entry: Entry): void {
    for (const tag of entry.marks?.tags ?? []) unindex(this.tagged, tag, entry);
    entry.marks = entry.argv = undefined;
    if (this.shells.delete(entry)) this.unsorted.add(entry);
    this.unmarked.add(entry);
    this.arrivals.push(entry.info);
  }

  private remove(entry: Entry): void {
    for (const tag of entry.marks?.tags ?? []) unindex(this.tagged, tag, entry);
    unindex(this.children, entry.info.ppid, entry);
    this.entries.delete(entry.info.pid);
    for (const set of [this.young, this.unmarked, this.unsorted, this.shells]) set.delete(entry);
  }
}

function index<Key>(map: Map<Key, Set<Entry>>, key: Key, entry: Entry): void {
  map.set(key, (map.get(key) ?? new Set()).add(entry));
}

function unindex<Key>(map: Map<Key, Set<Entry>>, key: Key, entry: Entry): void {
  const entries = map.get(key);
  if (entries?.delete(entry) && entries.size === 0) map.delete(key);
}
