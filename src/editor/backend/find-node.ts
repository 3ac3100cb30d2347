import { execFile } from 'node:child_process';
import { homedir } from 'node:os';
import { promisify } from 'node:util';
import which from 'which';
import { engines } from '../../../package.json';
import { isNewer } from '../../core/model/version';

/**
 * A real Node of a fit version, or else the editor's own, which an update may kill or unmount and which has no
 * console on Windows.
 */
export async function findNode(): Promise<string> {
  try {
    // Asking for the path sees through a version manager's shim, whose choice depends on the folder.
    const question = ['-p', 'process.versions.node + "\\n" + process.execPath'];
    const options = { cwd: homedir(), timeout: 5000, windowsHide: true };
    const { stdout } = await promisify(execFile)(await which('node'), question, options);
    const [version = '', path] = stdout.trim().split(/\r?\n/);
    const fit = !isNewer(engines.node.replace('>=', ''), version);
    return fit && path ? path : process.execPath;
  } catch {
    return process.execPath;
  }
}
