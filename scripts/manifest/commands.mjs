import { COMMANDS } from '../../src/editor/commands/general-commands.ts';
import { MENU_GROUPS, PROCESS_ACTIONS, RUN_ACTIONS } from '../../src/editor/run-actions.ts';

const IN_VIEW = 'view == stallwatch.runs';

const rowsOf = (table) => Object.entries(table).map(([name, row]) => ({ ...row, name, command: `stallwatch.${name}` }));
const all = (...clauses) => clauses.filter(Boolean).join(' && ');
/** A row's context value lists the actions that fit it. */
const offers = (name) => `viewItem =~ /\\b${name}\\b/`;

export function commands() {
  // From the palette, each asks for the run.
  const onRuns = rowsOf(RUN_ACTIONS).map((row) => ({ ...row, title: `${row.fullTitle ?? row.title}…` }));
  return [...rowsOf(COMMANDS), ...onRuns, ...rowsOf(PROCESS_ACTIONS)].map(({ command, title, icon }) => ({
    command,
    title,
    category: 'Stallwatch',
    icon: icon && `$(${icon})`,
  }));
}

export function menus() {
  const general = rowsOf(COMMANDS);
  const actions = rowsOf({ ...RUN_ACTIONS, ...PROCESS_ACTIONS });
  const buttons = actions
    .filter(({ button }) => button)
    .map(({ command, name, button }) => ({
      command,
      when: all(IN_VIEW, offers(name), button === 'in-history' && offers('delete')),
      group: 'inline',
    }));
  const entries = actions.map(({ command, name, group }) => ({
    command,
    when: all(IN_VIEW, offers(name)),
    group: `${MENU_GROUPS.indexOf(group) + 1}_${group}`,
  }));
  return {
    commandPalette: [
      ...rowsOf(PROCESS_ACTIONS).map(({ command }) => ({ command, when: 'false' })),
      ...general.flatMap(({ command, paletteWhen: when }) => (when ? { command, when } : [])),
    ],
    'view/title': inOrder(
      general.flatMap(({ command, inTitle: group, titleWhen }) =>
        group ? { command, when: all(IN_VIEW, titleWhen), group } : [],
      ),
    ),
    'view/item/context': inOrder([...buttons, ...entries]),
  };
}

/** Without numbers, the editor sorts a group by title. */
function inOrder(items) {
  return items.map((item, index) => {
    const place = items.slice(0, index + 1).filter(({ group }) => group === item.group).length;
    return { ...item, group: `${item.group}@${place}` };
  });
}
