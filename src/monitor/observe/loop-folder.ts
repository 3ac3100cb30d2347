// The traces and timings of one project folder.
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Trace } from '../../core/model/loop';
import { LOOP_FOLDER, TIMINGS_FILE, TRACE_SUFFIX } from '../../loops/trace-names';
import { alliumTrace, timingSchema, type TraceFormat } from '../../loops/traces';
import { attempt, listFolder, statOf } from '../../system/files';
import { Tail } from '../../system/json-lines';
import { LoopFile } from './loop-file';

const TIMINGS_KEPT = 5000;

export class LoopFolder {
  readonly files = new Map<string, LoopFile>();
  /** The files that `traces` settings name here. */
  custom = new Map<string, TraceFormat>();
  readonly loopPath: string;
  private timings: Trace['timings'] = [];
  private readonly timingsTail: Tail;

  constructor(readonly path: string) {
    this.loopPath = join(path, LOOP_FOLDER);
    this.timingsTail = new Tail(join(this.loopPath, TIMINGS_FILE), {
      row: (row) => {
        const timing = timingSchema.safeParse(row).data;
        if (timing && this.timings.push(timing) >= 2 * TIMINGS_KEPT) this.timings.splice(0, TIMINGS_KEPT);
      },
      skipped: () => undefined,
      restart: () => (this.timings = []),
    });
  }

  poll(threshold: number): void {
    const names = statOf(this.loopPath) ? listFolder(this.loopPath) : [];
    if (names.includes(TIMINGS_FILE)) attempt(() => this.timingsTail.poll());
    const traces = names.filter((name) => name.toLowerCase().endsWith(TRACE_SUFFIX));
    const formats = new Map([
      ...this.custom,
      ...traces.map((name) => [join(this.loopPath, name), alliumTrace] as const),
    ]);
    for (const [path, format] of formats) {
      const known = this.files.get(path);
      if (known?.threshold === threshold && isDeepStrictEqual(known.format.goals, format.goals)) continue;
      this.files.set(
        path,
        new LoopFile(path, this.path, format, threshold, () => (format === alliumTrace ? this.timings : [])),
      );
    }
    for (const file of this.files.values()) {
      file.poll();
      // One that is still there is no longer named by any setting, and has not ended.
      if (!formats.has(file.path) && file.touchedAt !== null) this.files.delete(file.path);
    }
  }
}
