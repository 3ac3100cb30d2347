import { claimant } from '../store/claims';
import { MONITOR_COMMAND } from '../system/own-name';
import { findProcess } from '../system/processes';
import { monitorClaims } from './address';
import { type Program, startHelper } from './helpers';

/** The last one that this process started has not exited, though it may have yet to claim. */
let starting = false;

/** Starts a monitor unless one is running, and does not wait for it. Of several started at once, all but one leave. */
export function ensureMonitor(program: Program): void {
  if (starting || findProcess(claimant(monitorClaims()))) return;
  startHelper(program, [MONITOR_COMMAND]).once('close', () => (starting = false));
  starting = true;
}
