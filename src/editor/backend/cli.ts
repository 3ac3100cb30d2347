import { execFile } from 'node:child_process';
import { homedir } from 'node:os';
import type * as vscode from 'vscode';
import { messageOf, UserError } from '../../core/model/errors';
import type { Program } from '../../protocol/helpers';
import { HOME, PATHS } from '../../store/paths';
import { type CliCopy, keepCopy, planCopy, pruneCopies } from './cli-copy';
import { findNode } from './find-node';

/** What the CLI needs in its environment, wherever the editor starts it. */
export const CLI_ENV = { ELECTRON_RUN_AS_NODE: '1', STALLWATCH_HOME: HOME };

/** The CLI, run from a copy in the state folder, since an update deletes the extension's folder under live runs. */
export class Cli {
  private source?: Promise<{ node: string; copy: CliCopy }>;

  constructor(
    private readonly bundled: string,
    private readonly log: vscode.LogOutputChannel,
  ) {}

  /** Makes the copy if it is not there, and marks it as in use. */
  async program(): Promise<Program> {
    const { node, copy } = await (this.source ??= this.load());
    try {
      await keepCopy(copy);
      return { node, script: copy.script.path };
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
      await pruneCopies(PATHS.bin);
    } catch (error) {
      this.log.warn(`Old copies of the CLI were not deleted: ${messageOf(error)}`);
    }
  }

  private async load(): Promise<{ node: string; copy: CliCopy }> {
    const [node, copy] = await Promise.all([findNode(), planCopy(this.bundled, PATHS.bin)]);
    this.log.info(`Helpers run as ${node} ${copy.script.path}`);
    return { node, copy };
  }
}
