import type { TimelineEntry } from '../core/timeline';
import { appendTimeline, readTimeline, type StoredEntry } from '../store/timeline';

/** A disk that takes nothing must not fill the memory instead. */
const MOST_PENDING = 100_000;

/** Gathers a run's timeline and appends it in batches. */
export class TimelineWriter {
  full = false;
  private pending: StoredEntry[] = [];
  /** How many spans of each source an earlier monitor wrote, which reading that source again would repeat. */
  private readonly written = new Map<number, number>();

  constructor(private readonly id: string) {
    for (const { source } of readTimeline(id)) this.written.set(source, (this.written.get(source) ?? 0) + 1);
  }

  get backlog(): number {
    return this.pending.length;
  }

  /** `source` is -1 for an entry that no file would give again. */
  add(entry: TimelineEntry, source = -1): void {
    const repeats = source < 0 ? 0 : (this.written.get(source) ?? 0);
    if (repeats > 0) this.written.set(source, repeats - 1);
    else if (!this.full && this.pending.length < MOST_PENDING) this.pending.push({ entry, source });
  }

  flush(): void {
    if (this.pending.length > 0) this.full = !appendTimeline(this.id, this.pending);
    this.pending = [];
  }

  entries(): TimelineEntry[] {
    return [...readTimeline(this.id), ...this.pending].map(({ entry }) => entry);
  }
}
