// One harness process inside a run, with its wrappers: which sessions it works in, and what it says of itself.
import type { SampledHarness } from '../../core/judge/observation';
import type { Moment } from '../../core/model/deadline';
import type { Note } from '../../core/model/facts';
import type { HarnessProcess, Located, Locator } from '../../harnesses/adapter';
import { ADAPTERS } from '../../harnesses/adapters';
import { fitsRule } from '../../harnesses/descriptor';
import type { ProcessInfo } from '../../system/process-reader';
import { type Chain, processOf } from '../discovery/chains';
import type { Candidate, Discovery } from '../discovery/discovery';
import { Follower } from './follower';

/** A new session's first rows can seem a little older than its process. */
const CLOCK_SLACK = 5000;

export class FollowedHarness extends Follower {
  readonly process: HarnessProcess;
  /** It only shows what a shared server does, and has no session of its own. */
  client = false;
  private readonly headless: boolean;
  private readonly locator: Locator | undefined;

  /** No row from before `notBefore` is its own. */
  constructor(chain: Chain, notBefore: number, now: Moment) {
    const { info, harness, args } = chain.head;
    const process = processOf(chain, now);
    const { startedAt } = process;
    const slack = harness.hidesArguments || fitsRule(harness.resuming, args) ? 0 : CLOCK_SLACK;
    const since = Math.max(startedAt - slack, Math.min(notBefore, startedAt));
    super(harness, { harness: harness.name, scope: `${info.pid}:${info.start}`, startedAt, since }, chain.nested);
    this.process = process;
    this.headless = fitsRule(harness.headless, args);
    this.locator = ADAPTERS.get(harness.name)?.createLocator(process);
  }

  override faults(): Note[] {
    const ambiguous = this.leads && !this.client && this.process.rivalSeenAt === Infinity;
    return ambiguous ? [{ is: 'same-folder', harness: this.descriptor.name }, ...super.faults()] : super.faults();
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
      // A fork of it that has yet to exec looks like another harness. A tool has a sid of its own, as has its private server.
      const isOwn = ({ info, role }: Candidate) =>
        chain.some(({ pid }) => pid === info.pid || (pid === info.ppid && (!info.leader || role === 'privateServer')));
      const rival = !!descriptor.matchedByFolder && discovery.hasRival(descriptor, process.cwd, isOwn);
      if (rival || process.rivalSeenAt === Infinity) process.rivalSeenAt = rival ? Infinity : now;
    }
    if (this.client) return (this.located = { sessions: [] });
    this.located = this.locator?.(now, chain.length === 0) ?? this.located;
    // A harness that is exiting has closed its files, and they are still its own.
    return this.located.sessions.length > 0 || this.located.status ? this.located : null;
  }

  override sample(): SampledHarness {
    const pids = this.goneAt === null ? this.process.chain.map(({ pid }) => pid) : [];
    return { ...super.sample(), pids, headless: this.headless || !!this.located.headless, client: this.client };
  }

  override setBack(ms: number): void {
    super.setBack(ms);
    this.process.startedAt -= ms;
    this.process.rivalSeenAt -= ms;
  }
}
