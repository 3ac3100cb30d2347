// What can be done to a run, and when. The tree's menus, the pickers and the notifications all follow this table.
import type { Run } from '../core/model/run';
import { concernOf, pendingDeadline, type Outlook } from './scene';

interface RunAction {
  title: string;
  icon: string;
  fits: (run: Run, scene: Outlook) => boolean;
}

const isLive = (run: Run) => !run.end && run.pid !== null;
const hasProcesses = (run: Run) => isLive(run) || run.leftovers.some((process) => !process.shared);

/** Each is the command `stallwatch.<key>`, which takes a run's id, or asks for the run. */
export const RUN_ACTIONS = {
  showReport: { title: 'Show Report', icon: 'graph', fits: () => true },
  goToTerminal: { title: 'Go to Terminal', icon: 'terminal', fits: (run, scene) => scene.hasTerminal(run) },
  retry: { title: 'Retry Request', icon: 'debug-restart', fits: (run) => isLive(run) && run.relay },
  changeDeadline: { title: 'Change Deadline', icon: 'watch', fits: hasProcesses },
  extend: { title: 'Extend 15m', icon: 'add', fits: (run) => hasProcesses(run) && pendingDeadline(run) !== null },
  stop: { title: 'Stop', icon: 'debug-stop', fits: hasProcesses },
  stopAfterTurn: { title: 'Stop After This Turn', icon: 'debug-pause', fits: isLive },
  stopNow: { title: 'Stop Now', icon: 'close', fits: hasProcesses },
  snooze: {
    title: 'Snooze',
    icon: 'bell-slash',
    fits: (run, scene) => concernOf(run, scene) !== undefined && !scene.isSnoozed(run),
  },
  unsnooze: { title: 'End Snooze', icon: 'bell', fits: (run, scene) => scene.isSnoozed(run) },
  resume: { title: 'Resume Session', icon: 'debug-continue', fits: (run) => !!run.end && !!run.resume },
  runAgain: { title: 'Run Again', icon: 'debug-rerun', fits: (run) => !!run.end && run.profile !== null },
  openLog: { title: 'Open Log', icon: 'output', fits: (run) => run.log !== null },
  openTranscript: { title: 'Open Transcript', icon: 'go-to-file', fits: (run) => !!(run.transcript ?? run.loop) },
  copyForensics: { title: 'Copy Forensics', icon: 'copy', fits: (run) => !!run.end },
  exportReport: { title: 'Export Report', icon: 'export', fits: () => true },
  delete: { title: 'Delete', icon: 'trash', fits: (run) => !!run.end && !hasProcesses(run) },
} satisfies Record<string, RunAction>;

export type RunActionName = keyof typeof RUN_ACTIONS;

export function fits(name: RunActionName, run: Run, scene: Outlook): boolean {
  const action: RunAction = RUN_ACTIONS[name];
  return action.fits(run, scene);
}

export function actionsFor(run: Run, scene: Outlook): RunActionName[] {
  return (Object.keys(RUN_ACTIONS) as RunActionName[]).filter((name) => fits(name, run, scene));
}
