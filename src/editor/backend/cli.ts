import { execFile } from 'node:child_process';
import { readdir, readFile, rm, stat, utimes } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type * as vscode from 'vscode';
import { DAY } from '../../core/model/duration';
import { messageOf, UserError } from '../../core/model/errors';
import type { Program } from '../../protocol/helpers';
import { HOME, PATHS } from '../../store/paths';
import { findNode } from './find-node';
import { writeWhole } from './write-whole';

/** What the CLI needs in its environment, wherever the editor starts it. */
export const CLI_ENV = { ELECTRON_RUN_AS_NODE: '1', STALLWATCH_HOME: HOME };

const UNUSED_FOR = 30 * DAY;

/** The CLI, run from a copy in the state folder, since an update deletes the extension's folder under live runs. */
export class Cli {
  private source?: Promise<Program & { code: Buffer }>;

  constructor(
    private readonly bundled: string,
    private readonly log: vscode.LogOutputChannel,
  ) {}

  /** Makes the copy if it is not there, and marks it as in use. */
  async program(): Promise<Program> {
    const { node, script, code } = await (this.source ??= this.load());
    try {
      await utimes(script, new Date(), new Date()).catch(() => writeWhole(script, code));
      return { node, script };
    } catch (error) {
      this.log.warn(`The CLI runs from the extension's folder, as it cannot be copied: ${messageOf(error)}`);
      return { node, script: this.bundled };
    }
  }

  /** What the CLI prints, or its own words for why it failed. */
  async output(args: string[], cwd = homedir(), env: Record<string, string> = {}): Promise<Buffer> {
    const { node, script } = await this.program();
    const options = { cwd, env: { ...process.env, ...env, ...CLI_ENV }, maxBuffer: Infinity, windowsHide: true };
    return new Promise((resolve, reject) => {
      execFile(node, [script, ...args], { ...options, encoding: 'buffer' }, (error, stdout, stderr) => {
        // Not the error's message, which holds the command line.
        const reason = stderr.toString().trim() || `The CLI failed (${error?.code ?? error?.signal ?? ''}).`;
        if (error) reject(new UserError(reason.replace(/^stallwatch: /gm, '')));
        else resolve(stdout);
      });
    });
  }

  /** Deletes the copies that have long been unused. Only safe while no run is live. */
  async prune(): Promise<void> {
    try {
      for (const name of await readdir(PATHS.bin)) {
        const path = join(PATHS.bin, name);
        if (name.startsWith('cli-') && Date.now() - (await stat(path)).mtimeMs > UNUSED_FOR) await rm(path);
      }
    } catch (error) {
      this.log.warn(`Old copies of the CLI were not deleted: ${messageOf(error)}`);
    }
  }

  private async load(): Promise<Program & { code: Buffer }> {
    const code = await readFile(this.bundled);
    const [node, digest] = await Promise.all([findNode(), crypto.subtle.digest('SHA-256', code)]);
    // As .cjs, since a package.json in the home folder could make a module of a .js file.
    const script = join(PATHS.bin, `cli-${Buffer.from(digest).toString('hex', 0, 8)}.cjs`);
    this.log.info(`Helpers run as ${node} ${script}`);
    return { node, script, code };
  }
}
