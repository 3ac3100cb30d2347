// Finds or fetches the editors and the browser. Nothing here touches the user's own editor.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { downloadAndUnzipVSCode } from '@vscode/test-electron';
import which from 'which';

/** code-server's versions, by the VS Code in them: the newest that is tested, and the oldest that is supported. */
export const VERSIONS = { 1.114: '4.114.0', 1.99: '4.99.4' };
export const NEWEST = '1.114';

export const CACHE =
  process.env.STALLWATCH_DEV_CACHE || join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'stallwatch-dev');

/** The command that runs this version of code-server, which is installed from conda-forge if need be. */
export function getCodeServer(version) {
  if (!(version in VERSIONS))
    throw new Error(`The tested versions of VS Code are ${Object.keys(VERSIONS).join(' and ')}.`);
  const folder = join(CACHE, `code-server-${VERSIONS[version]}`);
  // Not bin/code-server, which takes whichever Node is on the PATH.
  const command = [join(folder, 'bin/node'), join(folder, 'share/code-server/out/node/entry.js')];
  if (existsSync(command[1])) return command;
  const conda = firstOnPath(['micromamba', 'mamba', 'conda']);
  if (!conda) throw new Error('code-server comes from conda-forge: install micromamba, mamba or conda.');
  console.log(`Installing code-server ${VERSIONS[version]} in ${folder}`);
  const channel = ['--override-channels', '-c', 'conda-forge'];
  spawnSync(conda, ['create', '-y', '-q', '-p', folder, ...channel, `code-server=${VERSIONS[version]}`], {
    stdio: 'inherit',
  });
  if (!existsSync(command[1])) throw new Error(`${conda} could not install code-server ${VERSIONS[version]}.`);
  return command;
}

/** The path of desktop VS Code, or null where there is no display or it cannot be downloaded. */
export async function getDesktop(version) {
  if (process.platform === 'linux' && !process.env.DISPLAY && !process.env.WAYLAND_DISPLAY) return null;
  try {
    return await downloadAndUnzipVSCode({ version: `${version}.0`, cachePath: join(CACHE, 'desktop') });
  } catch (error) {
    console.log(`Desktop VS Code could not be downloaded (${error.message}), so code-server stands in.`);
    return null;
  }
}

export function getChromium() {
  const onMac = '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome';
  const found = process.env.CHROMIUM || firstOnPath(['chromium', 'chromium-browser', 'google-chrome', onMac]);
  if (!found) throw new Error('Install Chromium or Chrome, or set CHROMIUM to its path.');
  return found;
}

function firstOnPath(names) {
  return names.map((name) => which.sync(name, { nothrow: true })).find(Boolean);
}
