/** Most urgent first. */
export const ALERT_KINDS = [
  'unattended',
  'failed',
  'looping',
  'silent-stream',
  'suspended',
  'no-progress',
  'quiet-tool',
  'not-converging',
  'memory',
  'not-exiting',
  'leftovers',
  'deadline-near',
] as const;
export type AlertKind = (typeof ALERT_KINDS)[number];
