// Keeps a run's account and timeline on disk.
import type { Account } from '../../core/model/account';
import type { Moment } from '../../core/model/deadline';
import { SECOND } from '../../core/model/duration';
import { messageOf } from '../../core/model/errors';
import type { Note } from '../../core/model/facts';
import { NO_SLOT, type SlottedEntry, type TimelineEntry } from '../../core/model/timeline';
import { readAccount, writeAccount } from '../../store/accounts';
import { NotJson } from '../../store/formats';
import { appendTimeline, readTimeline } from '../../store/timeline';

const SAVE_EVERY = 30 * SECOND;
const LONGEST_BACKLOG = 10_000;
/** A disk that takes nothing must not fill the memory instead. */
const MOST_PENDING = 100_000;

export class Keeper {
  /** What an earlier monitor saved. */
  readonly stored: Account | null = null;
  /** Why the stored account cannot be read. It is then left as it is, unless a crash has left no JSON to keep. */
  private readonly refusal: Note | null = null;
  private full = false;
  private pending: SlottedEntry[] = [];
  /** How many spans of each slot an earlier monitor wrote, which reading that transcript again would repeat. */
  private readonly written = new Map<number, number>();
  private saved = { at: -Infinity, urgent: '', whole: '' };

  constructor(private readonly id: string) {
    try {
      this.stored = readAccount(id);
    } catch (error) {
      if (!(error instanceof NotJson)) this.refusal = { is: 'worded', text: messageOf(error) };
    }
    const entries = this.stored?.sessions.flatMap(({ transcripts }) => transcripts) ?? [];
    const readFrom = new Map(entries.map(({ slot, checkpoint }) => [slot, checkpoint?.at]));
    for (const { entry, slot } of readTimeline(id)) {
      if ('end' in entry && entry.end > (readFrom.get(slot) ?? -Infinity))
        this.written.set(slot, (this.written.get(slot) ?? 0) + 1);
    }
  }

  get saves(): boolean {
    return this.refusal === null;
  }

  get notes(): Note[] {
    return [...(this.refusal ? [this.refusal] : []), ...(this.full ? [{ is: 'timeline-full' } as const] : [])];
  }

  add(entries: SlottedEntry[]): void {
    for (const slotted of entries) {
      const repeats = slotted.slot === NO_SLOT ? 0 : (this.written.get(slotted.slot) ?? 0);
      if (repeats > 0) this.written.set(slotted.slot, repeats - 1);
      else if (!this.full && this.pending.length < MOST_PENDING) this.pending.push(slotted);
    }
  }

  entries(): TimelineEntry[] {
    return [...readTimeline(this.id), ...this.pending].map(({ entry }) => entry);
  }

  /** Saves at once what a stop or a restart would need, and the rest now and then. `orphans` are the pids that no scan would find again. */
  saveIfDue(account: Account, orphans: number[], now: Moment): void {
    const { sessions, nextKey, evidence, alerts, tags, pauses, watchedUntil } = account;
    const urgent = [
      nextKey,
      sessions.map(({ until, yielded, carriedUntil }) => (until === null ? [yielded.length, carriedUntil] : '')),
      !evidence,
      alerts.slice(-10).map((alert) => alert.until ?? alert.kind),
      tags,
      pauses.at(-1)?.from,
      watchedUntil,
      orphans,
    ].join();
    const due = urgent !== this.saved.urgent || now.elapsed - this.saved.at >= SAVE_EVERY;
    if (!due && this.pending.length < LONGEST_BACKLOG) return;
    this.save(account, now);
    this.saved.urgent = urgent;
  }

  save(account: Account, now: Moment): void {
    const whole = JSON.stringify(account);
    if (whole !== this.saved.whole && !this.refusal) writeAccount(this.id, account);
    if (this.pending.length > 0) this.full = !appendTimeline(this.id, this.pending);
    this.pending = [];
    this.saved = { ...this.saved, at: now.elapsed, whole };
  }
}
