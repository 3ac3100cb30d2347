import { mkdtemp, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as vscode from 'vscode';
import { messageOf, UserError } from '../../core/model/errors';
import { plainText } from '../../core/model/text';
import { type Cli, CLI_ENV } from '../backend/cli';
import { openTerminal } from './open-terminal';
import { parseProfile, type Profile, runArguments } from './profile';
import { TypedCommands } from './typed-commands';

/** A harness obeys the instructions and hooks of its folder, so in an untrusted one none is started. */
export function demandTrust(): void {
  if (!vscode.workspace.isTrusted) {
    throw new UserError('Stallwatch only watches in Restricted Mode. Trust this workspace to start a harness in it.');
  }
}

/** Starts runs, in a terminal or in the background. */
export class Launcher {
  readonly typed: TypedCommands;

  constructor(
    private readonly cli: Cli,
    secrets: vscode.SecretStorage,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.typed = new TypedCommands(secrets);
  }

  /** `key` names the profile in the history. */
  async start(profile: Profile, cwd: string, key: string | null): Promise<void> {
    demandTrust();
    await this.launch(parseProfile(profile), cwd, key);
  }

  /** A secret storage that fails costs only Run Again. */
  async startTyped(profile: Profile, cwd: string): Promise<void> {
    const key = await this.typed.keep(profile).catch((error: unknown) => {
      this.log.warn(`The command was not kept: ${messageOf(error)}`);
      return null;
    });
    await this.start(profile, cwd, key);
  }

  async runDemo(): Promise<void> {
    const { node, script } = await this.cli.program();
    const demo = { name: 'Demo (scripted stand-in)', ttl: '45s', grace: '2s', background: !vscode.workspace.isTrusted };
    // The controller takes this variable from the harness, and the editor's own Node needs it.
    const asNode = node === process.execPath && process.platform !== 'win32' ? ['env', 'ELECTRON_RUN_AS_NODE=1'] : [];
    const [command, ...args] = [...asNode, node, script, 'demo-agent'] as const;
    await this.launch({ ...demo, command, args }, await mkdtemp(join(tmpdir(), 'stallwatch-demo-')), null);
    await vscode.commands.executeCommand('stallwatch.runs.focus');
  }

  private async launch(profile: Profile, cwd: string, key: string | null): Promise<void> {
    if (!(await stat(cwd).catch(() => null))?.isDirectory()) throw new UserError(`${cwd} is not a folder.`);
    const args = runArguments(profile, key);
    this.log.info(plainText(`Starting ${profile.name} in ${cwd}`, 1000));
    if (profile.background) {
      await this.cli.output(args, cwd, profile.env);
      return;
    }
    const { node, script } = await this.cli.program();
    await openTerminal({
      name: profile.name,
      command: [node, script, ...args],
      cwd,
      env: { ...profile.env, ...CLI_ENV },
    });
  }
}
