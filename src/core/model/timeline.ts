import type { Intervention } from './facts';

export const SPAN_KINDS = [
  'model',
  'retry',
  'tool',
  'subagent',
  'needs-you',
  'alert',
  'deferral',
  'reset',
  'tool-timeout',
  'sleep',
] as const;

/** A stretch of a run, in epoch ms. A moment, such as a reset, ends where it starts. */
export interface Span {
  kind: (typeof SPAN_KINDS)[number];
  name: string;
  start: number;
  end: number;
  error?: boolean;
  /** What a deferral, a reset or a tool's timeout was. The report makes its name from this. */
  fact?: Intervention;
}

/** Use of the machine and the model. `tokens` is input, output and cache writes so far. */
export interface Sample {
  kind: 'sample';
  at: number;
  tokens: number;
  cpuPercent: number;
  rssBytes: number;
}

export type TimelineEntry = Span | Sample;

/** `slot` numbers the transcript whose replay would give the entry again. */
export interface SlottedEntry {
  entry: TimelineEntry;
  slot: number;
}

export const NO_SLOT = -1;
