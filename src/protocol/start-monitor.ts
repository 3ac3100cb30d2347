import { claimant } from '../store/claims';
import { MONITOR_COMMAND } from '../system/markers';
import { findProcess } from '../system/processes';
import { monitorClaims } from './address';
import { type Program, startHelper } from './helpers';

/** Starts a monitor unless one is running, and does not wait for it. Of several started at once, all but one leave. */
export function ensureMonitor(program: Program): void {
  if (!findProcess(claimant(monitorClaims()))) startHelper(program, [MONITOR_COMMAND]);
}
