import { execSync } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const CLI = join(ROOT, 'dist/cli.js');
export const VSIX = join(ROOT, 'stallwatch.vsix');

/** Builds the project and packages the .vsix. */
export function packageExtension() {
  execSync('npm run package', { cwd: ROOT, stdio: ['ignore', 'ignore', 'inherit'] });
}
