// A run as a list of observations, given to the judge on a clock of the test's own. There is no process or timer.
import { findState } from '../../src/core/activity/signs.ts';
import { accountFor, openDossier } from '../../src/core/judge/dossier.ts';
import { judge } from '../../src/core/judge/judge.ts';
import { newAccount } from '../../src/core/model/account.ts';
import { parseDuration } from '../../src/core/model/duration.ts';
import { parseLimits } from '../../src/core/model/limits.ts';
import { newRecord } from '../../src/core/model/record.ts';
import { parseSettings } from '../../src/core/model/settings.ts';
import { viewRun } from '../../src/core/present/view.ts';

export const START = 1_800_000_000_000;
export const TOP = 100;
const { settings } = parseSettings({});

/** A process of the run. `born` counts from the run's start. */
export function aProcess(pid, fields = {}) {
  const io = { read: 0, written: 0 };
  const usual = { ppid: TOP, name: 'sleep', born: 0, stopped: false, leader: false, sid: TOP, terminal: 'none' };
  return { pid, start: `${pid}`, ...usual, cpuMs: 0, rssBytes: 0, shared: false, io, ...fields };
}

export const HARNESS = {
  name: 'agent',
  pids: [TOP],
  startedAt: START,
  headless: false,
  asksUnseen: false,
  transcribes: true,
  known: true,
  gone: false,
  client: false,
  server: null,
};
export const THE_TOP = aProcess(TOP, { ppid: 1, name: 'agent', leader: true });

const MACHINE = {
  processes: [THE_TOP],
  strays: [],
  hungUp: false,
  topIsShell: false,
  harnesses: [HARNESS],
  hosting: false,
  harness: 'agent',
  transcribed: true,
  events: { beats: false, reports: false, bytes: 0 },
  logWrittenAt: null,
  faults: [],
  notes: [],
  wokeAt: -Infinity,
  abandonedAt: null,
  connected: true,
  spentInside: 0,
  loopFindings: [],
};

export const PROMPT = [{ type: 'turn-start', human: true }, { type: 'request-start' }];
export const usage = (input, fields) => ({
  type: 'usage',
  tokens: { input, output: 0, cacheRead: 0, cacheWrite: 0 },
  ...fields,
});

/**
 * Judges each step as one observation, and gives all that came of them.
 * A step comes `after` the last. Its `events` are those of `slot` and `session`. Its `machine` and `record` change what
 * the later ones see too. With `restart`, a new monitor takes the run up from its account, which lists those sessions.
 */
export function observe(steps, { limits = {}, ...fields } = {}) {
  const top = { pid: TOP, start: `${TOP}` };
  let record = newRecord({
    phase: 'held',
    id: 'x',
    name: 'x',
    startedAt: START,
    top,
    limits: parseLimits(limits),
    ...fields,
  });
  let dossier = openDossier(START, null, START);
  let machine = MACHINE;
  let now = { wall: START, elapsed: 0 };
  const all = { orders: [], changes: [], spans: [] };
  const account = (sessions = []) => JSON.parse(JSON.stringify(accountFor(dossier, { ...newAccount(), sessions })));
  for (const step of steps) {
    const passed = parseDuration(step.after ?? 0, 'after');
    now = { wall: now.wall + passed + (step.clock ?? 0), elapsed: now.elapsed + passed };
    if (step.restart) dossier = openDossier(START, account(step.restart), now.wall);
    machine = { ...machine, ...step.machine };
    record = { ...record, ...step.record };
    const { slot = 0, session = 0, subagent = null, behind = false } = step;
    const events = step.events?.map((event) => ({ at: now.wall, ...event }));
    const happened = [
      ...(step.clock ? [{ type: 'clock', by: step.clock }] : []),
      ...(events ? [{ type: 'events', slot, session, scope: '', subagent, events }] : []),
      ...(step.happened?.(now.wall) ?? []),
    ];
    const departed = step.departed?.map((departure) => ({ at: now.wall, ...departure })) ?? [];
    const judgement = judge(dossier, { now, record, happened, departed, behind, machine }, settings);
    ({ record } = judgement);
    all.orders.push(...judgement.orders.map((order) => ({ ...order, at: now.elapsed })));
    all.changes.push(...judgement.changes);
    all.spans.push(...judgement.entries.map(({ entry }) => entry).filter(({ kind }) => kind !== 'sample'));
  }
  const present = { ...findState(dossier.activity, dossier.signs, settings.warnSilence, now.wall), processes: [] };
  return { ...all, record, account, run: viewRun(record, account(), present, now) };
}

/** The same step `count` times. */
export const repeat = (count, step) => Array(count).fill(step);
