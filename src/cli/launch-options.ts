// The table of launch options, as commander takes it.
import { type Command, Option } from 'commander';
import { type GivenLaunch, LAUNCH_ENTRIES, type LaunchKey } from '../core/model/launch';

/** Adds the options with these keys, or all, and gives a function that reads them once the arguments are parsed. */
export function addLaunchOptions(command: Command, only?: LaunchKey[]): () => GivenLaunch {
  const options = LAUNCH_ENTRIES.filter(([key]) => only?.includes(key) ?? true).map(
    ([key, { flag, takes, help, hidden = false }]) => {
      const option = new Option(takes === 'switch' ? flag : `${flag} <${takes}>`, help).hideHelp(hidden);
      command.addOption(option);
      return [key, option.attributeName()] as const;
    },
  );
  return () => Object.fromEntries(options.map(([key, attribute]) => [key, command.getOptionValue(attribute)]));
}
