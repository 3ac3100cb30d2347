// A scratch HOME, state folder, editor profile and workspace, with the CLI pointed at them.
import { execFile } from 'node:child_process';
import { appendFileSync, existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync } from 'node:fs';
import { rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { CLI, ROOT } from './project.mjs';
import { until } from '../../test/support/until.mjs';

const QUIET_EDITOR = {
  'workbench.startupEditor': 'none',
  'workbench.tips.enabled': false,
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'workbench.welcomePage.walkthroughs.openOnInstall': false,
  'chat.disableAIFeatures': true,
  // A terminal or a webview can take the focus late, which would close a picker under a test.
  'workbench.quickOpen.closeOnFocusLost': false,
  'git.enabled': false,
  'remote.autoForwardPorts': false,
  'telemetry.telemetryLevel': 'off',
  'terminal.integrated.gpuAcceleration': 'off',
  'security.workspace.trust.startupPrompt': 'never',
};

/** What leads to the user's own agents, editor or runs. */
const OUTSIDE =
  /^(STALLWATCH_|XDG_(CONFIG|DATA|STATE|CACHE)_|VSCODE_|ELECTRON_|CLAUDE|CODEX_|GEMINI_|OPENCODE_|COPILOT_|PI_|npm_)/;

export class Sandbox {
  /** Given the root of a sandbox that another process made, it works in that. */
  constructor(root = realpathSync(mkdtempSync(join(tmpdir(), 'stallwatch-')))) {
    this.root = root;
    this.state = join(root, 'state');
    this.workspace = join(root, 'project');
    this.userData = join(root, 'editor');
    this.extensions = join(root, 'extensions');
    const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !OUTSIDE.test(name)));
    const scratch = { HOME: this.folder('home'), TMPDIR: this.folder('tmp'), STALLWATCH_HOME: this.state };
    this.env = { ...inherited, ...scratch };
    if (existsSync(this.workspace)) return;
    this.folder('project');
    this.write('state/config.json', { discoverIn: [root], notifyDesktop: false });
    this.configure({});
  }

  folder(path) {
    mkdirSync(join(this.root, path), { recursive: true });
    return join(this.root, path);
  }

  /** Writes text, or anything else as JSON. */
  write(path, content, options) {
    this.folder(dirname(path));
    writeFileSync(join(this.root, path), typeof content === 'string' ? content : JSON.stringify(content), options);
    return join(this.root, path);
  }

  /** Null if there is no such file. */
  read(path) {
    return existsSync(join(this.root, path)) ? readFileSync(join(this.root, path), 'utf8') : null;
  }

  append(path, ...records) {
    this.folder(dirname(path));
    appendFileSync(join(this.root, path), records.map((record) => `${JSON.stringify(record)}\n`).join(''));
  }

  /** Replaces the editor's user settings. */
  configure(settings) {
    this.write('editor/User/settings.json', { ...QUIET_EDITOR, ...settings });
    // Where a remote editor keeps those of machine scope.
    this.write('editor/Machine/settings.json', settings);
  }

  /** What opens desktop VS Code on this sandbox, away from the user's profile and keychain. */
  desktopArguments() {
    const flags = ['--disable-workspace-trust', '--use-inmemory-secretstorage', '--disable-updates', '--skip-welcome'];
    const asRoot = process.getuid?.() === 0 ? ['--no-sandbox'] : [];
    return [
      this.workspace,
      `--user-data-dir=${this.userData}`,
      `--extensions-dir=${this.extensions}`,
      ...flags,
      ...asRoot,
    ];
  }

  async cli(args, cwd = this.workspace) {
    const options = { cwd, env: { ...this.env, ELECTRON_RUN_AS_NODE: '1' }, maxBuffer: Infinity };
    return (await promisify(execFile)(process.execPath, [CLI, ...args], options)).stdout.trim();
  }

  async json(...args) {
    return JSON.parse(await this.cli([...args, '--json']));
  }

  /** Starts a background run, and gives its id. */
  start(name, options = [], command = ['sleep', '600'], cwd = this.workspace) {
    return this.cli(['run', '--detach', '--grace=2s', `--name=${name}`, ...options, '--', ...command], cwd);
  }

  /** Appends events as the run's harness would. */
  report(id, ...events) {
    this.append(`state/runs/${id}/events.jsonl`, ...events);
  }

  live(name) {
    return until(async () => (await this.json('status')).find((run) => run.name === name && !run.end));
  }

  ended(name) {
    return until(async () => (await this.json('history')).find((run) => run.name === name));
  }

  /** Stops every run of this sandbox. */
  async stopRuns() {
    const runs = (await this.json('status')).filter((run) => !run.loop);
    await Promise.allSettled(runs.map(({ id }) => this.cli(['stop', '--now', id])));
  }

  /** The pid of this sandbox's monitor. */
  async monitorPid() {
    const script = join(ROOT, 'scripts/editor/monitor-pid.mjs');
    const { stdout } = await promisify(execFile)(process.execPath, ['--import', import.meta.resolve('tsx'), script], {
      env: this.env,
    });
    return Number(stdout);
  }

  /** Call it once the editor has quit, which would otherwise start another monitor. */
  async dispose() {
    await this.stopRuns();
    process.kill(await this.monitorPid(), 'SIGKILL');
    rmSync(this.root, { recursive: true, force: true, maxRetries: 10 });
  }
}
