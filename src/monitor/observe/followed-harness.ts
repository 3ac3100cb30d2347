// One harness process inside a run, with its wrappers: which sessions it works in, and what it says of itself.
import { homedir } from 'node:os';
import type { Happening, SampledHarness } from '../../core/judge/observation';
import type { Moment } from '../../core/model/deadline';
import type { Event } from '../../core/model/events';
import type { Note } from '../../core/model/facts';
import type { HarnessProcess, Located, Locator } from '../../harnesses/adapter';
import { ADAPTERS } from '../../harnesses/adapters';
import { type Descriptor, fitsRule } from '../../harnesses/descriptor';
import type { ProcessInfo } from '../../system/process-reader';
import { reader } from '../../system/processes';
import type { Candidate, Discovery } from '../discovery/discovery';
import type { FollowedSession } from './followed-session';
import type { Writer } from './run-sessions';

/** A new session's first rows can seem a little older than its process. */
const CLOCK_SLACK = 5000;

export class FollowedHarness {
  readonly descriptor: Descriptor;
  readonly process: HarnessProcess;
  readonly writer: Writer;
  /** Those that it works in now, the latest first. */
  sessions: FollowedSession[] = [];
  goneAt: number | null = null;
  private readonly headless: boolean;
  private readonly locator: Locator | undefined;
  private located: Located = { sessions: [] };
  private toldStatus: Event | undefined;

  /** It is `nested` if another harness started it, as a tool. No row from before `notBefore` is its own. */
  constructor(
    { info, harness, args, cwd }: Candidate,
    readonly nested: boolean,
    notBefore: number,
    now: Moment,
  ) {
    const env = reader.environment(info.pid);
    const startedAt = Math.floor(now.wall - (now.elapsed - info.born));
    const slack = fitsRule(harness.resuming, args) ? 0 : CLOCK_SLACK;
    const since = Math.max(startedAt - slack, Math.min(notBefore, startedAt));
    this.descriptor = harness;
    this.process = { chain: [info], startedAt, cwd, env, home: env.HOME || homedir(), rivalSeenAt: -Infinity };
    this.writer = { harness: harness.name, scope: `${info.pid}:${info.start}`, startedAt, since };
    this.headless = fitsRule(harness.headless, args);
    this.locator = ADAPTERS.get(harness.name)?.createLocator(this.process);
  }

  get leads(): boolean {
    return this.goneAt === null && !this.nested;
  }

  get pending(): boolean {
    return this.located.pending ?? false;
  }

  /** Why its transcripts prove nothing. */
  get faults(): Note[] {
    const { failure } = this.located;
    const harness = this.descriptor.name;
    const faults: Note[] = failure ? [{ is: 'unreadable', ...failure }] : [];
    if (this.leads && this.process.rivalSeenAt === Infinity) faults.push({ is: 'same-folder', harness });
    if (this.leads && this.sessions.some(({ contested }) => contested)) faults.push({ is: 'same-session', harness });
    return faults;
  }

  /** The variables, as `NAME=value`, by which its tools are known. A pid is the surer mark. */
  get tags(): string[] {
    const { pid, session } = this.descriptor.marks ?? {};
    if (pid) return this.process.chain.map((each) => `${pid}=${each.pid}`);
    const ids = this.sessions.flatMap(({ session: { id, transcripts } }) => [
      id,
      ...transcripts.map((each) => each.subagent),
    ]);
    return session ? ids.flatMap((id) => (id ? `${session}=${id}` : [])) : [];
  }

  /** `chain` is empty once it has gone, when its sessions are looked for one last time. Null if there is no news. */
  locate(chain: ProcessInfo[], discovery: Discovery, now: number): Located | null {
    const { process, descriptor } = this;
    if (this.goneAt !== null && !this.pending) return null;
    if (chain.length === 0) this.goneAt ??= now;
    else {
      process.chain = chain;
      // A fork of it that has yet to exec looks like another harness.
      const isOwn = ({ info }: Candidate) => chain.some(({ pid }) => pid === info.pid || pid === info.ppid);
      const rival = !!descriptor.matchedByFolder && discovery.hasRival(descriptor, process.cwd, isOwn);
      if (rival || process.rivalSeenAt === Infinity) process.rivalSeenAt = rival ? Infinity : now;
    }
    this.located = this.locator?.(now, chain.length === 0) ?? this.located;
    // A harness that is exiting has closed its files, and they are still its own.
    return this.located.sessions.length > 0 || this.located.status ? this.located : null;
  }

  /** To follow its transcripts' events, which it may outrank. */
  status(): Happening[] {
    const { status: event } = this.located;
    if (!event) return [];
    const fresh = event !== this.toldStatus;
    this.toldStatus = event;
    const { scope, startedAt } = this.writer;
    return [{ type: 'status', scope, slot: this.sessions[0]?.slots[0] ?? null, event, fresh, startedAt }];
  }

  sample(): SampledHarness {
    const { name, asksUnseen = false } = this.descriptor;
    const hasRows = this.sessions.some(({ transcripts }) => transcripts.some((transcript) => transcript.hasRows));
    return {
      name,
      pids: this.goneAt === null ? this.process.chain.map(({ pid }) => pid) : [],
      startedAt: this.process.startedAt,
      headless: this.headless,
      asksUnseen,
      transcribes: this.locator !== undefined,
      known: hasRows || this.located.status !== undefined,
    };
  }

  /** The system clock has been set `by` ms forward. */
  shift(by: number): void {
    if (by >= 0) return;
    this.process.startedAt += by;
    this.process.rivalSeenAt += by;
    this.writer.startedAt += by;
    this.writer.since += by;
    if (this.goneAt !== null) this.goneAt += by;
  }
}
