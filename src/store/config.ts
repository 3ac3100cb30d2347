import { readFileSync } from 'node:fs';
import * as z from 'zod/mini';
import { codeOf, messageOf, UserError } from '../core/model/errors';
import { parseSettings, type SettingName, type Settings } from '../core/model/settings';
import { replaceFile } from '../system/files';
import { makeHome, PATHS } from './paths';

const configSchema = z.record(z.string(), z.unknown());

function readRaw(): Record<string, unknown> {
  try {
    const config = configSchema.safeParse(JSON.parse(readFileSync(PATHS.config, 'utf8').trim() || '{}'));
    if (!config.success) throw new Error('it is not a JSON object');
    return config.data;
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes(codeOf(error) ?? '')) return {};
    throw new UserError(`${PATHS.config} cannot be read: ${messageOf(error)}.`);
  }
}

/** The user's settings. Whatever is broken keeps its default, and is named in `problems`. */
export function readConfig(): { settings: Settings; problems: string[] } {
  try {
    const { settings, problems } = parseSettings(readRaw());
    return { settings, problems: problems.map((problem) => `${PATHS.config}: ${problem} It is ignored.`) };
  } catch (error) {
    return { settings: parseSettings({}).settings, problems: [`${messageOf(error)} The defaults are in use.`] };
  }
}

/** Sets these keys, removes those that are undefined, and keeps the rest. A broken file is left as it is. */
export function updateConfig(changes: Partial<Record<SettingName, unknown>>): void {
  const before = { format: 1, ...readRaw() };
  const text = JSON.stringify({ ...before, ...changes }, null, 2);
  if (text === JSON.stringify(before, null, 2)) return;
  makeHome();
  replaceFile(PATHS.config, `${text}\n`);
}
