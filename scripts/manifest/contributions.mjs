import { commands, menus } from './commands.mjs';
import { taskDefinition } from './profiles.mjs';
import { configuration } from './settings.mjs';

/** The keys of the manifest's `contributes` that are generated. The views and the walkthrough are written there. */
export function generateContributions() {
  return { commands: commands(), menus: menus(), configuration: configuration(), taskDefinitions: [taskDefinition()] };
}
