// Keeps on disk what the monitor has seen of a run, and closes the run when it is over.
import type { Moment } from '../core/deadline';
import { MINUTE, SECOND } from '../core/duration';
import { judgedLimits } from '../core/limits';
import { spentTokens } from '../core/tokens';
import { closeRun } from '../store/history';
import { readRecord, saveRecord } from '../store/records';
import { writeSeen } from '../store/seen';
import { attempt } from '../system/files';
import type { WatchedRun } from './watched-run';

const SAVE_EVERY = 30 * SECOND;
const PAUSES_SAVED = 100;
const LONGEST_BACKLOG = 10_000;

export class RunKeeper {
  private saved = { at: -Infinity, urgent: '', whole: '' };
  private charted = { at: -Infinity, cpuMs: 0 };

  constructor(private readonly run: WatchedRun) {}

  /** Adds a point to the report's charts if one is due: often at first, then twice a minute. */
  chart(now: Moment): void {
    const age = now.wall - this.run.record.startedAt;
    const span = now.elapsed - this.charted.at;
    if (span < (age < MINUTE ? 2 * SECOND : age < 10 * MINUTE ? 10 * SECOND : 30 * SECOND)) return;
    const { cpuMs, rssBytes } = this.run.processes;
    this.addSample(now.wall, Math.round((100 * (cpuMs - this.charted.cpuMs)) / span), rssBytes);
    this.charted = { at: now.elapsed, cpuMs };
  }

  /** Saves at once what a stop or a restart would need, and the rest now and then. */
  save(now: Moment, force = false): void {
    const { seen, record, activity, timeline } = this.run;
    seen.pauses = activity.pauses.slice(-PAUSES_SAVED);
    if (judgedLimits(record.limits).length > 0) seen.watchedUntil = now.wall - (now.wall % SECOND);
    const urgent = this.describeUrgent();
    const due = urgent !== this.saved.urgent || now.elapsed - this.saved.at >= SAVE_EVERY;
    if (!force && !due && timeline.backlog < LONGEST_BACKLOG) return;
    const whole = JSON.stringify(seen);
    if (whole !== this.saved.whole) writeSeen(record.id, seen);
    timeline.flush();
    this.saved = { at: now.elapsed, urgent, whole };
  }

  close(now: Moment): void {
    const { record, records } = this.run;
    const endedAt = record.end?.at ?? now.wall;
    records.retire(endedAt, true);
    records.describe();
    if (this.charted.at > 0) this.addSample(endedAt, 0, 0);
    this.charted.at = -Infinity;
    // The controller's last word may have come only over the socket, on a disk that has since made room.
    if (attempt(() => readRecord(record.id))?.revision !== record.revision) saveRecord(record);
    this.save(now, true);
    closeRun(record.id, endedAt);
  }

  private addSample(at: number, cpuPercent: number, rssBytes: number): void {
    this.run.timeline.add({ kind: 'sample', at, tokens: spentTokens(this.run.activity.tokens), cpuPercent, rssBytes });
  }

  /** Changes when something changes that no file or scan would give again. */
  private describeUrgent(): string {
    const { seen, record, members } = this.run;
    const unmarked = record.marker === null || members.some((member) => member.shared);
    const pids = new Set(members.map(({ pid }) => pid));
    const strays = record.released
      ? []
      : members.filter(({ ppid }) => unmarked || !pids.has(ppid)).map(({ pid }) => pid);
    const alerts = seen.alerts.slice(-10).map((alert) => alert.until ?? alert.kind);
    return [
      seen.sources.length,
      !seen.evidence,
      alerts,
      seen.tags,
      seen.pauses.at(-1)?.from,
      seen.watchedUntil,
      strays,
    ].join();
  }
}
