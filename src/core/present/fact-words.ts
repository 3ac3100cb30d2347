// The words for each stored fact. They are made when it is shown, so old runs get today's wording.
import type { Waiting } from '../model/change';
import { formatDuration, MINUTE, SECOND } from '../model/duration';
import type { AlertFact, Intervention, Note } from '../model/facts';
import type { Failure } from '../model/failure';
import { describeLimit, flagOf } from '../model/limits';
import { lookUp } from '../model/open-schemas';
import { count } from '../model/text';
import { describeMetric, failureTitle, formatBytes, nameProcesses } from './wording';

type Words<Fact extends { is: string }> = { [Is in Fact['is']]: (fact: Extract<Fact, { is: Is }>) => string };

function speaker<Fact extends { is: string }>(words: Words<Fact>): (fact: Fact) => string {
  const table = words as unknown as Record<string, (fact: Fact) => string>;
  return (fact) => lookUp(table, fact.is)?.(fact) ?? `${fact.is}, as a newer Stallwatch has it`;
}

/** Long spans are told in whole minutes, so that a standing alert's words do not change every second. */
function roughly(ms: number): string {
  const unit = ms < MINUTE ? SECOND : MINUTE;
  return formatDuration(ms < SECOND ? ms : Math.floor(ms / unit) * unit);
}

/** Such as "usage limit, resets at 19:13", in local time and with the day if that is not the failure's. */
function describeFailure(failure: Failure): string {
  const { status, resetsAt, at } = failure;
  if (resetsAt === null) return failureTitle(failure) + (status === null ? '' : ` (HTTP ${status})`);
  const reset = new Date(resetsAt);
  const day = reset.toDateString() === new Date(at).toDateString() ? '' : ` on ${reset.toDateString().slice(0, 10)}`;
  return `${failureTitle(failure)}, resets at ${reset.toTimeString().slice(0, 5)}${day}`;
}

function howOften({ times, ms, subagent }: { times: number; ms: number; subagent: string | null }): string {
  return `${times} times${ms < SECOND ? '' : ` in ${roughly(ms)}`}${subagent === null ? '' : `, in subagent ${subagent}`}`;
}

const ECHOES = { answer: 'same answer', 'empty-answer': 'an empty answer', compaction: 'compacted' };

const WHY_OVERDUE = {
  overlaps: 'it overlaps another call, so its processes cannot be told apart',
  'no-process': 'it has no process of its own to stop',
  unheeded: 'the harness still waits on it, though its processes were stopped',
};

export const describeAlertFact = speaker<AlertFact>({
  worded: ({ text }) => text,
  failed: describeFailure,
  'no-bytes': ({ ms }) => `the model request's connection has had no byte for ${roughly(ms)}`,
  'no-bytes-since-sleep': ({ ms }) =>
    `the model request was opened before sleep, and has had no byte in the ${roughly(ms)} since`,
  'resets-exhausted': ({ resets }) =>
    `the model request has been reset ${resets} times with no progress, and is now left to answer`,
  'no-progress'({ ms, silent, retries, receiving, spinning, alive }) {
    const clues = [
      retries > 0 && count(retries, 'retry', 'retries'),
      receiving && 'bytes still arrive',
      spinning && 'it is spinning a core',
    ].filter(Boolean);
    if (clues.length === 0 && alive) clues.push('it is alive');
    return [`${silent ? 'no output' : 'no progress in an open turn'} for ${roughly(ms)}`, ...clues].join('; ');
  },
  'never-began': ({ ms }) =>
    `it has begun no session, and has done nothing for ${roughly(ms)}; it may be waiting for its stdin to close`,
  'quiet-tool': ({ tool, leaf, ms }) =>
    `${tool} ${leaf ? `waits on ${leaf}, with no CPU or I/O` : 'has had no process'} for ${roughly(ms)}`,
  'tool-overdue': ({ tool, limit, because }) =>
    `${tool} has passed ${describeLimit('toolTimeout', limit)}, but ${WHY_OVERDUE[because]}`,
  'same-calls'(fact) {
    const { names } = fact;
    const what =
      names.length > 1 ? `${names.length} calls (${names.join(', ')}) and results` : `${names.join()} and result`;
    return `same ${what} ${howOften(fact)}`;
  },
  'no-calls': (fact) => `${ECHOES[fact.what]} ${howOften(fact)}, with no tool call or prompt from a person`,
  suspended: ({ name, pid }) => `${name} (pid ${pid}) is stopped by a signal, and not by Ctrl+Z`,
  'not-exiting': ({ ms }) => `it gave its result ${roughly(ms)} ago, has no background work, and is still there`,
  memory: ({ bytes, threshold }) =>
    `its own processes hold ${formatBytes(bytes)}, and the threshold is ${formatBytes(threshold)}`,
  unattended: () => 'it is spending tokens with no deadline, and whatever launched it has gone',
  overslept: () => 'its deadline passed during sleep, and it stops soon unless you extend it',
  'last-stretch': ({ stretch, ttl }) =>
    `less than ${formatDuration(stretch)} is left of its ${formatDuration(ttl)} TTL`,
  leftovers: ({ count: all, first }) =>
    `it ended and left ${count(all, 'process', 'processes')}: ${nameProcesses(first, all)}`,
  'not-converging'({ loop, tick, flatTicks, sinceTick, returnedTo, ms, stuck }) {
    const time = ms >= SECOND ? ` (${formatDuration(ms)})` : '';
    const how =
      returnedTo === null
        ? `flat for ${count(flatTicks, 'tick')}${time}, since tick ${sinceTick ?? 0}`
        : `back where tick ${returnedTo} was`;
    const metrics = stuck.map(([label, value]) => describeMetric(label, value)).join(', ');
    return `${loop === null ? '' : `${loop}, `}tick ${tick}: ${how}, at ${metrics}`;
  },
});

export const describeNote = speaker<Note>({
  worded: ({ text }) => text,
  unreadable: ({ path, why }) =>
    `Cannot read ${path}: ${why ?? 'its lines are not in a format that this version knows'}.`,
  skipped: ({ path, line, cause, count: all }) =>
    `${count(all, 'line')} skipped, the first at ${path}:${line}: ${cause}.`,
  'bad-line': ({ path, line, cause }) => `${path}:${line}: ${cause}.`,
  'more-bad-lines': ({ count: more }) => `${count(more, 'more line')} skipped.`,
  'same-folder': ({ harness }) =>
    `Another ${harness} works in the same folder, so it is ambiguous whose transcript is whose.`,
  'same-session': ({ harness }) =>
    `Another ${harness} works in the same session, so it is ambiguous whose rows are whose.`,
  untold: ({ harness, session }) =>
    `It is ambiguous whether ${harness} session ${session} is this run's or another client's, so a stop will leave it running.`,
  'server-down': ({ harness, pid, frozen }) =>
    frozen
      ? `Its ${harness} server (pid ${pid}) is suspended, so the session can be neither read nor ended.`
      : `Its ${harness} server (pid ${pid}) has gone in the middle of a turn.`,
  'cannot-end': ({ why }) => `It can be watched, but not stopped or limited, as ${why}.`,
  'no-session': ({ harness, overdue }) =>
    overdue
      ? `Cannot read what ${harness} is doing: no transcript of its session was found.`
      : `No transcript of a ${harness} session has been found so far.`,
  'cleaned-up': ({ process }) => `${process ? nameProcesses([process]) : 'What it left running'} was cleaned up.`,
  'output-unseen': () => 'Its output cannot be seen here, and it reports no events.',
  'timeline-full': () => 'Its timeline is full, and takes no more.',
  'relay-bypassed': () =>
    'The model request bypasses the relay (plain HTTP, NO_PROXY or a shared server), so it cannot be reset and stream limits are off.',
  'no-counters': ({ why }) =>
    `TCP counters cannot be read (${why}), so a dead stream shows only as no progress, and limits that live work defers are suspended while a request is open.`,
  unmeasured({ limits, silent }) {
    const why = silent ? 'the command reports no turns or calls' : "the run's transcripts cannot be read";
    return `${limits.map(flagOf).join(', ')} cannot be measured, and is suspended, while ${why}.`;
  },
});

export const describeIntervention = speaker<Intervention>({
  deferred({ limit, work, name }) {
    const works = {
      process: `a running process (${name ?? 'unnamed'})`,
      subagent: `a working subagent (${name ?? ''})`,
      stream: 'a stream that is receiving',
    };
    return `${limit === null ? 'stop --after-turn' : flagOf(limit)} deferred by ${works[work]}`;
  },
  reset: ({ limit, value }) => (limit === null ? 'retry on request' : describeLimit(limit, value)),
  'tool-stopped': ({ tool, value }) => `${describeLimit('toolTimeout', value)} stopped ${tool}`,
});

export function describeWaiting(waiting: Waiting): string {
  switch (waiting.on) {
    case 'you':
      return waiting.reason ? `needs you: ${waiting.reason}` : 'needs you';
    case 'approval':
      return `may need you: ${waiting.tool} has no process`;
    case 'ctrl-z':
      return 'needs you: suspended with Ctrl+Z';
    case 'prompt':
      return 'idle';
    case 'tool':
    case 'subagent':
      return `${waiting.on} ${waiting.name}${waiting.more > 0 ? ` and ${waiting.more} more` : ''}`;
    case 'first-prompt':
      return 'seems idle';
    case 'background':
      return waiting.name === null ? 'background' : `background: ${waiting.name}`;
    case 'remedy':
      return `failed: ${failureTitle(waiting.failure)}`;
    case 'retry':
      return `retrying after a back-off of ${formatDuration(waiting.backoff)}`;
    case 'model':
      return waiting.stream === null
        ? 'model'
        : waiting.stream === 'silent'
          ? 'model, no bytes for'
          : 'model, receiving';
  }
}
