import type { Happening } from '../../core/judge/observation';
import type { Session, TranscriptEntry } from '../../core/model/session';
import type { Format } from '../../harnesses/adapter';
import { type ReadTerms, Transcript } from './transcript';

/** A transcript with no turn open, other than the latest session's own, is looked at once in this many samples. */
const RESTING_EVERY = 5;
/** So many events are taken in one sample. Other transcripts then wait for the next. */
const EVENTS_A_SAMPLE = 20_000;

/** What one sample reads, over all of a run's sessions. */
export interface Pass {
  number: number;
  terms: ReadTerms;
  hasOpenTurn(slot: number): boolean;
  happened: Happening[];
  events: number;
}

/** A session that is being read. */
export class FollowedSession {
  /** Its own first. */
  transcripts: Transcript[];
  /** A live harness works in it. */
  inUse = false;
  /** The same session as other runs follow it. */
  readonly rivals = new Set<FollowedSession>();
  private readonly due = new Set<Transcript>();

  constructor(
    readonly session: Session,
    readonly format: Format,
  ) {
    this.transcripts = session.transcripts.map((entry) => new Transcript(entry, session, format));
    this.wake();
  }

  get behind(): boolean {
    return this.due.size > 0;
  }

  get lastEventAt(): number {
    return Math.max(...this.transcripts.map((transcript) => transcript.lastEventAt));
  }

  get slots(): number[] {
    return this.transcripts.map(({ entry }) => entry.slot);
  }

  /** Whether another run's harness works in it too. */
  get contested(): boolean {
    return this.inUse && [...this.rivals].some((rival) => rival.inUse);
  }

  add(entry: TranscriptEntry): void {
    const transcript = new Transcript(entry, this.session, this.format);
    this.due.add(transcript);
    if (entry.subagent === null) this.transcripts.unshift(transcript);
    else this.transcripts.push(transcript);
    this.session.transcripts = this.transcripts.map((each) => each.entry);
  }

  /** Gives up a file that turns out to be part of another session. */
  remove(path: string): TranscriptEntry | undefined {
    const found = this.transcripts.find(({ entry }) => entry.path === path);
    if (!found) return undefined;
    this.due.delete(found);
    this.transcripts = this.transcripts.filter((each) => each !== found);
    this.session.transcripts = this.transcripts.map((each) => each.entry);
    return found.entry;
  }

  /** Has all of it read at the next poll. */
  wake(): void {
    for (const transcript of this.transcripts) this.due.add(transcript);
  }

  poll(pass: Pass, latest: boolean): void {
    this.transcripts.forEach((transcript, index) => {
      const resting = (index > 0 || !latest) && !this.due.has(transcript) && !pass.hasOpenTurn(transcript.entry.slot);
      if (resting && pass.number % RESTING_EVERY !== 0) return;
      this.due.add(transcript);
      if (pass.events >= EVENTS_A_SAMPLE) return;
      for (const happening of transcript.poll(pass.terms)) {
        pass.happened.push(happening);
        if (happening.type === 'events') pass.events += happening.events.length;
      }
      if (!transcript.behind) this.due.delete(transcript);
    });
  }
}
