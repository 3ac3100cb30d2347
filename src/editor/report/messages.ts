// What a report's page and its panel say to each other.
import type { RunActionName } from '../run-actions';

/** The page's buttons. It can ask for nothing else, and only about its own run. */
export const PAGE_ACTIONS = [
  'goToTerminal',
  'retry',
  'changeDeadline',
  'stop',
  'resume',
  'runAgain',
  'openLog',
  'openTranscript',
  'copyForensics',
  'exportReport',
] satisfies RunActionName[];

export type ToPage =
  /** A `ReportedRun` as JSON, which is too large to parse in the extension host. */
  { type: 'report'; json: Uint8Array; hasTerminal: boolean } | { type: 'failure'; message: string };

export type FromPage = 'resend' | (typeof PAGE_ACTIONS)[number] | { name: string };
