// The commands that take no run. The manifest's commands and the view's title bar follow from this table.

export interface Command {
  title: string;
  /** In the status bar's menu. */
  shortTitle?: string;
  icon?: string;
  /** Where it is in the view's title bar: a button, or in the menu there. */
  inTitle?: 'navigation' | 'more';
  /** When the title bar has it, as a when clause. */
  titleWhen?: string;
  /** When the command palette has it. */
  paletteWhen?: string;
}

const FILTERED = 'stallwatch.tree == filtered';

/** Each is the command `stallwatch.<key>`. */
export const COMMANDS = {
  start: { title: 'Start Harness…', icon: 'play', inTitle: 'navigation' },
  runDemo: { title: 'Run Demo', icon: 'beaker', inTitle: 'more' },
  showActions: { title: 'Show Runs and Actions…' },
  filter: { title: 'Filter Runs…', icon: 'filter', inTitle: 'navigation', titleWhen: 'stallwatch.tree != filtered' },
  clearFilter: {
    title: 'Clear Filter',
    icon: 'filter-filled',
    inTitle: 'navigation',
    titleWhen: FILTERED,
    paletteWhen: FILTERED,
  },
  addToPath: { title: "Add 'stallwatch' to the Terminal's PATH" },
  removeFromPath: { title: "Remove 'stallwatch' from the Terminal's PATH" },
  openSettings: { title: 'Open Settings', shortTitle: 'Settings', icon: 'gear', inTitle: 'more' },
  showLog: { title: "Show Extension's Log", shortTitle: 'Show Log', icon: 'output', inTitle: 'more' },
} satisfies Record<string, Command>;

export type CommandName = keyof typeof COMMANDS;
