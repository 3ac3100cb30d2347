// A scratch HOME, state folder and project for each test, with the built CLI and fake harnesses run inside it.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { spareFolderOf } from '../../src/store/spare.ts';
import { reader } from '../../src/system/processes.ts';
import { until } from './until.mjs';

export const CLI = fileURLToPath(new URL('../../dist/cli.js', import.meta.url));
export const NODE = process.execPath;
export const LINUX = process.platform === 'linux';
const PRELUDE = fileURLToPath(new URL('fake-harness.cjs', import.meta.url));

export const isAlive = (pid) => reader.get(pid) !== null;
export const standing = (run) => run.alerts.filter((alert) => alert.until === null).map((alert) => alert.kind);
export const forensics = (run) => Object.fromEntries(run.end.forensics.split(' ').map((pair) => pair.split('=')));

/** Gives the tests of a suite a new sandbox each, as properties of the object returned. */
export function useSandbox(env = {}) {
  const box = Object.create(Sandbox.prototype);
  beforeEach(() => Object.assign(box, new Sandbox(env)));
  afterEach(() => box.dispose());
  return box;
}

export class Sandbox {
  constructor(env = {}) {
    this.root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'sw-')));
    this.home = join(this.root, 'home');
    this.state = join(this.root, 'state');
    this.project = join(this.root, 'project');
    this.scripts = 0;
    const { PATH, ISOLATED, STALLWATCH_DEV_CACHE } = process.env;
    const own = { HOME: this.home, STALLWATCH_HOME: this.state, SANDBOX: this.root };
    this.env = { PATH, ISOLATED, STALLWATCH_DEV_CACHE, LANG: 'C.UTF-8', TERM: 'xterm', ...own, ...env };
    for (const folder of [this.home, this.project]) fs.mkdirSync(folder);
    this.configure({});
  }

  /** Harnesses outside the sandbox are never discovered, so the tests hold while real agents run. */
  configure(settings) {
    this.write('../state/config.json', JSON.stringify({ discoverIn: [this.root], notifyDesktop: false, ...settings }));
  }

  path(name) {
    return join(this.project, name);
  }

  write(name, content, mode) {
    const path = this.path(name);
    fs.mkdirSync(dirname(path), { recursive: true });
    fs.writeFileSync(`${path}.draft`, content, { mode });
    fs.renameSync(`${path}.draft`, path);
    return path;
  }

  append(name, ...rows) {
    fs.mkdirSync(dirname(this.path(name)), { recursive: true });
    fs.appendFileSync(this.path(name), rows.map((row) => `${JSON.stringify(row)}\n`).join(''));
    return this.path(name);
  }

  read(name) {
    return fs.existsSync(this.path(name)) ? fs.readFileSync(this.path(name), 'utf8') : '';
  }

  /** Starts a program in a session of its own, so that it has no terminal wherever the tests are run from. */
  spawn([command, ...args], { env, ...options } = {}) {
    const child = spawn(command, args, { cwd: this.project, env: { ...this.env, ...env }, detached: true, ...options });
    Object.assign(child, { out: '', err: '' });
    if (!options.unread) child.stdout?.on('data', (data) => (child.out += data));
    if (!options.unread) child.stderr?.on('data', (data) => (child.err += data));
    child.exited = once(child, 'exit').then(([code, signal]) => code ?? signal);
    child.closed = once(child, 'close');
    return child;
  }

  start(args, options) {
    return this.spawn([NODE, CLI, ...args], options);
  }

  async cli(args, options) {
    const child = this.start(args, options);
    await child.closed;
    return { code: await child.exited, out: child.out, err: child.err };
  }

  async ok(args, options) {
    const { code, out, err } = await this.cli(args, options);
    assert.equal(code, 0, `stallwatch ${args.join(' ')}: ${err}`);
    return out;
  }

  async json(...args) {
    return JSON.parse(await this.ok([...args, '--json']));
  }

  /** Starts a background run and gives its id. */
  async detach(options, command, spawnOptions) {
    return (await this.ok(['run', '--detach', ...options, '--', ...command], spawnOptions)).trim();
  }

  /** The command of a fake harness whose script is `body`, with the helpers of fake-harness.cjs. */
  fake(body, name = `fake-${++this.scripts}.cjs`) {
    return [
      NODE,
      this.write(`../bin/${name}`, `require(${JSON.stringify(PRELUDE)});\n(async () => {\n${body}\n})();\n`),
    ];
  }

  /** Waits for a fake harness's `mark(name)`, and gives the pid that it wrote. */
  async marked(name) {
    return Number(await until(() => this.read(`${name}.mark`), `the mark ${name}`));
  }

  /** Lets a fake harness past its `await cue(name)`. */
  cue(name) {
    this.write(`${name}.cue`, 'go');
  }

  /** Waits until a run, live or ended, is as wanted. */
  async when(id, wanted) {
    let last;
    const look = async () => {
      const { code, out, err } = await this.cli(['show', id, '--json']);
      last = code === 0 ? JSON.parse(out) : err;
      return code === 0 && wanted(last) && last;
    };
    return until(look, () => `${wanted}, last seen as ${JSON.stringify(last)}`);
  }

  ended(id) {
    return this.when(id, (run) => run.end);
  }

  async live(wanted) {
    let last;
    return until(
      async () => (last = await this.json('status')).find(wanted),
      () => `${wanted} among ${JSON.stringify(last)}`,
    );
  }

  /** The processes that this sandbox started: they carry its variable or its state folder, or work in its folder. */
  processes() {
    const isOurs = ({ pid }) => {
      const { SANDBOX, STALLWATCH_HOME } = reader.environment(pid);
      const inside = (path) => path === this.root || path?.startsWith(`${this.root}/`);
      return inside(SANDBOX) || inside(STALLWATCH_HOME) || (LINUX && inside(reader.cwd(pid)));
    };
    return reader.list().filter((info) => info.pid !== process.pid && isOurs(info));
  }

  /** Those of Stallwatch's own processes that were started with one of these commands. */
  helpers(...commands) {
    const isWanted = (words) => words.some((word) => commands.includes(word)) && /^stallwatch$|node$/.test(words[0]);
    return this.processes().filter(({ pid }) => isWanted(reader.argv(pid).join(' ').split(' ')));
  }

  monitors() {
    return this.helpers('__monitor');
  }

  /** The pid of the monitor, once it holds the claim and any that raced it have left. */
  async monitor() {
    const claims = () =>
      fs.readdirSync(join(this.state, 'monitor'), { recursive: true }).filter((name) => /\/\d+$/.test(name));
    const holds = ({ pid }) => claims().some((name) => this.read(`../state/monitor/${name}`).includes(`"pid":${pid},`));
    const sole = (all) => all.length === 1 && fs.existsSync(join(this.state, 'monitor')) && holds(all[0]) && all[0].pid;
    return until(() => sole(this.monitors()), 'one monitor');
  }

  /** Controller and monitor restart each other, so all are stopped before any is killed. */
  async dispose() {
    await until(() => {
      const left = this.processes();
      for (const name of ['SIGSTOP', 'SIGKILL']) for (const { pid } of left) signal(pid, name);
      return left.length === 0;
    }, 'the sandbox to empty');
    fs.rmSync(spareFolderOf(this.state), { recursive: true, force: true });
    fs.rmSync(this.root, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** Signals a process of the test's own that may just have gone. */
export function signal(pid, name) {
  try {
    process.kill(pid, name);
  } catch (error) {
    if (error.code !== 'ESRCH') throw error;
  }
}
