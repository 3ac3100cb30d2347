// Everything about a run that is decided before it starts, its deadline first of all.
import { basename } from 'node:path';
import { deadlineIn, nestDeadline } from '../core/model/deadline';
import { formatDuration } from '../core/model/duration';
import { UserError } from '../core/model/errors';
import type { RunOptions } from '../core/model/launch';
import { STREAM_LIMITS } from '../core/model/limits';
import { DEFAULT_GRACE, newRecord, type RunRecord } from '../core/model/record';
import { plainText } from '../core/model/text';
import { recognise } from '../harnesses/recognise';
import { newRunId, type Secrets } from '../store/records';
import { moment } from '../system/clock';
import { statOf, workingFolder } from '../system/files';
import { multiplexerOf, newMarker } from '../system/markers';
import { here } from '../system/place';
import type { Environment } from '../system/process-reader';
import { self } from '../system/processes';
import { planForHosts } from './host-plan';
import { findOuterRun } from './nesting';
import { say } from './say';

export interface Plan {
  record: RunRecord;
  secrets: Secrets;
  command: string[];
  /** What keeps its work out of a shared server, or tells which is its work there. */
  hostEnv: Environment;
}

/** Electron programs break on the first, and the rest speak of an outer run. */
const NOT_INHERITED = /^(ELECTRON_RUN_AS_NODE|STALLWATCH_(RUN|DEADLINE|EVENTS|END_REASON))$/;

export function planRun(options: RunOptions): Plan {
  const { command, limits } = options;
  const now = moment();
  const { harness, args = [] } = recognise(command) ?? {};
  const id = newRunId();
  const hosts = planForHosts(id, harness, args);
  const relay = options.relay || STREAM_LIMITS.some((name) => name in limits);
  if (relay && hosts.hosted) {
    throw new UserError(
      "This command's model requests are made by a shared server, so the relay and stream limits cannot work.",
    );
  }
  const outer = findOuterRun(now);
  const own = {
    deadline: limits.ttl === undefined ? null : deadlineIn(limits.ttl, now),
    grace: options.grace ?? harness?.grace ?? DEFAULT_GRACE,
  };
  const budget = outer ? nestDeadline({ own: own.deadline, grace: own.grace, outerDue: outer.due }, now) : own;
  const ttl = budget.deadline?.ttl;
  if (outer?.due && ttl !== undefined && (ttl !== limits.ttl || budget.grace !== own.grace)) {
    const left = formatDuration(outer.due - now.elapsed);
    const clamped = `a TTL of ${formatDuration(ttl)} and a grace of ${formatDuration(budget.grace)}`;
    say(`the outer run has ${left} left before its deadline, so this one is clamped to ${clamped}.`);
  }
  const record = newRecord({
    phase: 'held',
    id,
    handsOver: hosts.handsOver,
    name: plainText(options.name?.trim() || options.profile || programName(command) || 'run', 100),
    harness: harness?.name ?? 'other',
    origin: 'launched',
    cwd: workingFolder(),
    profile: options.profile ?? null,
    detached: options.detach,
    parent: outer?.id ?? null,
    place: here(),
    startedAt: now.wall,
    born: self().born,
    foreground: self().terminal === 'foreground',
    launcher: self().ppid,
    marker: newMarker(),
    multiplexer: multiplexerOf(process.env),
    ...budget,
    limits: ttl === undefined ? limits : { ...limits, ttl },
    relay,
  });
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !NOT_INHERITED.test(name)));
  return { record, secrets: { format: 1, env, finally: options.finally, relay: null }, command, hostEnv: hosts.env };
}

/** A command given by mistake as one word, or after `KEY=value`, must not bring a key into the history. */
function programName([program = '']: string[]): string {
  return basename(statOf(program) ? program : (program.split(/[\s=]/)[0] ?? ''));
}
