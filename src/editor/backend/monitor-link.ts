import { realpath } from 'node:fs/promises';
import * as vscode from 'vscode';
import { SECOND } from '../../core/model/duration';
import { messageOf } from '../../core/model/errors';
import type { TraceSpec } from '../../core/model/settings';
import type { MonitorClient } from '../../protocol/client';
import type { Method, Notice, Params, Results, Snapshot } from '../../protocol/messages';
import { AGAIN, retry } from '../../protocol/retry';
import { asMessage } from '../escape';
import type { Link } from '../scene';
import type { Cli } from './cli';

const PACING = { first: 250, longest: 10 * SECOND };
const PING_EVERY = 10 * SECOND;

/** This window's connection to the monitor, which it keeps up for as long as the window is open. */
export class MonitorLink implements vscode.Disposable {
  link: Link = { state: 'connecting' };
  snapshot: Snapshot = { runs: [], problems: [], historyVersion: '' };
  /** The real paths of the window's folders. */
  folders: string[] = [];

  private readonly changed = new vscode.EventEmitter<void>();
  private readonly noticed = new vscode.EventEmitter<Notice>();
  readonly onDidChange = this.changed.event;
  readonly onNotice = this.noticed.event;

  private client: Promise<MonitorClient>;
  private disposed = false;
  private readonly subscription = vscode.Disposable.from(
    vscode.workspace.onDidChangeWorkspaceFolders(() => this.update((client) => this.watch(client))),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration('stallwatch.traces')) this.update((client) => this.watch(client));
    }),
    vscode.window.onDidChangeWindowState(({ focused }) =>
      this.update((client) => client.request('focus', { focused })),
    ),
  );

  constructor(
    private readonly cli: Cli,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.client = this.connect();
    void this.stayConnected();
  }

  async request<M extends Method>(method: M, params: Params<M>): Promise<Results[M]> {
    return (await this.client).request(method, params);
  }

  dispose(): void {
    this.disposed = true;
    vscode.Disposable.from(this.subscription, this.changed, this.noticed).dispose();
    this.update((client) => client.close());
  }

  private async connect(): Promise<MonitorClient> {
    const program = await this.cli.program();
    // Loaded late, as it is half of what activation would cost.
    const { connectToMonitor } = await import('../../protocol/client');
    return connectToMonitor(program, {
      snapshot: (snapshot) => this.accept(snapshot),
      notice: (notice) => this.noticed.fire(notice),
    });
  }

  private stayConnected(): Promise<void> {
    return retry(PACING, async (backoff) => {
      if (this.disposed) return;
      if (backoff.failures > 0) this.client = this.connect();
      try {
        const client = await this.client;
        const since = Date.now();
        await this.serve(client).finally(() => client.close());
        if (Date.now() - since > PACING.longest) backoff.reset();
        this.setLink({ state: 'reconnecting' });
      } catch (error) {
        this.setLink({ state: 'failed', reason: messageOf(error) });
      }
      return AGAIN;
    });
  }

  /** Ends when the monitor goes away, or hangs: its last snapshot must not pass for the present. */
  private async serve(client: MonitorClient): Promise<void> {
    let answered = true;
    const ping = setInterval(() => {
      if (!answered) client.close();
      answered = false;
      this.update(() => client.request('hello', { pid: process.pid }).then(() => (answered = true)));
    }, PING_EVERY);
    void client.closed.then(() => clearInterval(ping));
    await client.request('focus', { focused: vscode.window.state.focused });
    await this.watch(client);
    this.setLink({ state: 'connected' });
    if (this.snapshot.runs.length === 0) await this.cli.prune();
    await client.closed;
  }

  private async watch(client: MonitorClient): Promise<void> {
    const onDisk = (vscode.workspace.workspaceFolders ?? []).filter(({ uri }) => uri.scheme === 'file');
    this.folders = await Promise.all(onDisk.map(({ uri }) => realpath(uri.fsPath).catch(() => uri.fsPath)));
    this.accept(await client.request('watch', { folders: this.folders, traces: await readTraces(), window: true }));
  }

  /** Sends something whose loss the next connection makes good. */
  private update(send: (client: MonitorClient) => unknown): void {
    this.client.then(send).catch((error: unknown) => {
      if (!this.disposed) this.log.debug(messageOf(error));
    });
  }

  private accept(snapshot: Snapshot): void {
    for (const problem of snapshot.problems) if (!this.snapshot.problems.includes(problem)) this.log.warn(problem);
    this.snapshot = snapshot;
    this.changed.fire();
  }

  private setLink(link: Link): void {
    if (this.disposed) return;
    if (link.state === 'failed') this.log.error(`The monitor cannot be reached: ${link.reason}`);
    else this.log.info(`Monitor: ${link.state}`);
    this.link = link;
    this.changed.fire();
  }
}

async function readTraces(): Promise<TraceSpec[]> {
  const { readTraceSpecs } = await import('../../core/model/settings');
  try {
    return readTraceSpecs(vscode.workspace.getConfiguration('stallwatch').get('traces'), 'stallwatch.traces');
  } catch (error) {
    void vscode.window.showWarningMessage(asMessage(`${messageOf(error)} It is ignored.`));
    return [];
  }
}
