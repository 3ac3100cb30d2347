import type { Happening, SampledHarness } from '../../core/judge/observation';
import type { Event } from '../../core/model/events';
import type { Note } from '../../core/model/facts';
import type { Located } from '../../harnesses/adapter';
import type { Descriptor } from '../../harnesses/descriptor';
import type { FollowedSession } from './followed-session';
import type { Writer } from './run-sessions';

/** What works in some of a run's sessions: a harness's process, or a shared server. */
export abstract class Follower {
  /** Those that it works in now, the latest first. */
  sessions: FollowedSession[] = [];
  goneAt: number | null = null;
  protected located: Located = { sessions: [] };
  private toldStatus: Event | undefined;

  /** It is `nested` if another harness started it, as a tool. */
  constructor(
    readonly descriptor: Descriptor,
    readonly writer: Writer,
    readonly nested: boolean,
  ) {}

  get leads(): boolean {
    return this.goneAt === null && !this.nested;
  }

  get pending(): boolean {
    return this.located.pending ?? false;
  }

  /** Why its transcripts prove nothing. */
  faults(): Note[] {
    const { failure } = this.located;
    const contested = this.leads && this.sessions.some((session) => session.contested);
    return [
      ...(failure ? [{ is: 'unreadable', ...failure } as const] : []),
      ...(contested ? [{ is: 'same-session', harness: this.descriptor.name } as const] : []),
    ];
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
    const { name, asksUnseen = false, unreadable = false } = this.descriptor;
    const hasRows = this.sessions.some(({ transcripts }) => transcripts.some((transcript) => transcript.hasRows));
    return {
      name,
      gone: this.goneAt !== null,
      pids: [],
      startedAt: this.writer.startedAt,
      headless: false,
      asksUnseen,
      transcribes: !unreadable,
      known: hasRows || this.located.status !== undefined,
      client: false,
      server: null,
    };
  }

  /** The system clock has been set back by `ms`. */
  setBack(ms: number): void {
    this.writer.startedAt -= ms;
    this.writer.since -= ms;
    if (this.goneAt !== null) this.goneAt -= ms;
  }
}
