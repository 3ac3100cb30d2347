// What can be done to a run, and when. The manifest's commands and menus, the pickers and the notifications all follow this table.
import { isLoopId } from '../core/model/loop-id';
import type { Run } from '../core/model/run';
import { concernOf, pendingDeadline, type Outlook } from './scene';

export const MENU_GROUPS = ['show', 'control', 'stop', 'keep', 'delete'] as const;

interface RunAction {
  title: string;
  /** In the command palette and the tree's menu, where the title alone would say too little. */
  fullTitle?: string;
  icon: string;
  /** Its part of the tree's menu. */
  group: (typeof MENU_GROUPS)[number];
  /** When it is also a button on the row of a run that it fits. */
  button?: 'always' | 'in-history';
  fits: (run: Run, scene: Outlook) => boolean;
}

const isLive = (run: Run) => !run.end && !isLoopId(run.id);
const hasProcesses = (run: Run) => isLive(run) || run.leftovers.some((process) => !process.shared);

/** Each is the command `stallwatch.<key>`, which takes a run's id, or asks for the run. */
export const RUN_ACTIONS = {
  showReport: { title: 'Show Report', icon: 'graph', group: 'show', button: 'always', fits: () => true },
  goToTerminal: {
    title: 'Go to Terminal',
    icon: 'terminal',
    group: 'show',
    fits: (run, scene) => scene.hasTerminal(run),
  },
  retry: { title: 'Retry Request', icon: 'debug-restart', group: 'control', fits: (run) => isLive(run) && run.relay },
  changeDeadline: { title: 'Change Deadline', icon: 'watch', group: 'control', button: 'always', fits: hasProcesses },
  extend: {
    title: 'Extend 15m',
    fullTitle: 'Extend Deadline by 15 Minutes',
    icon: 'add',
    group: 'control',
    fits: (run) => hasProcesses(run) && pendingDeadline(run) !== null,
  },
  stop: {
    title: 'Stop',
    fullTitle: 'Stop Run',
    icon: 'debug-stop',
    group: 'stop',
    button: 'always',
    fits: hasProcesses,
  },
  stopAfterTurn: {
    title: 'Stop After This Turn',
    icon: 'debug-pause',
    group: 'stop',
    fits: (run) => isLive(run) && !run.stopAfterTurn,
  },
  cancelStop: {
    title: 'Cancel Stop',
    fullTitle: 'Cancel Stop After This Turn',
    icon: 'discard',
    group: 'stop',
    fits: (run) => !!run.stopAfterTurn,
  },
  stopNow: {
    title: 'Stop Now',
    fullTitle: 'Stop Now, Without Grace',
    icon: 'close',
    group: 'stop',
    fits: hasProcesses,
  },
  snooze: {
    title: 'Snooze',
    fullTitle: 'Snooze for 30 Minutes',
    icon: 'bell-slash',
    group: 'control',
    fits: (run, scene) => concernOf(run, scene) !== undefined && !scene.isSnoozed(run),
  },
  unsnooze: { title: 'End Snooze', icon: 'bell', group: 'control', fits: (run, scene) => scene.isSnoozed(run) },
  resume: {
    title: 'Resume Session',
    icon: 'debug-continue',
    group: 'control',
    button: 'in-history',
    fits: (run) => !!run.end && !!run.resume,
  },
  runAgain: {
    title: 'Run Again',
    icon: 'debug-rerun',
    group: 'control',
    button: 'in-history',
    fits: (run) => !!run.end && run.profile !== null,
  },
  openLog: { title: 'Open Log', icon: 'output', group: 'show', fits: (run) => run.log !== null },
  openTranscript: {
    title: 'Open Transcript',
    icon: 'go-to-file',
    group: 'show',
    fits: (run) => !!(run.transcript ?? run.loop),
  },
  copyForensics: { title: 'Copy Forensics', icon: 'copy', group: 'keep', fits: (run) => !!run.end },
  exportReport: { title: 'Export Report', icon: 'export', group: 'keep', fits: () => true },
  delete: {
    title: 'Delete',
    fullTitle: 'Delete from History',
    icon: 'trash',
    group: 'delete',
    fits: (run) => !!run.end && !hasProcesses(run),
  },
} satisfies Record<string, RunAction>;

/** Each is a command as well, but only the row of a process offers it. */
export const PROCESS_ACTIONS = {
  stopProcess: { title: 'Stop Process', icon: 'debug-stop', group: 'stop', button: 'always' },
} satisfies Record<string, Omit<RunAction, 'fits'>>;

export type RunActionName = keyof typeof RUN_ACTIONS;

export function fits(name: RunActionName, run: Run, scene: Outlook): boolean {
  const action: RunAction = RUN_ACTIONS[name];
  return action.fits(run, scene);
}

export function actionsFor(run: Run, scene: Outlook): RunActionName[] {
  return (Object.keys(RUN_ACTIONS) as RunActionName[]).filter((name) => fits(name, run, scene));
}
