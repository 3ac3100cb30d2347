// Finds a cycle of tool calls that repeats with the same inputs and results.
import { commandOf, onlyWaits } from './waiting-calls';

const LONGEST_CYCLE = 8;
const SHELL_TOOL = /bash|shell|_command$/i;
/** Results up to this size are kept as they are until an input matches. Larger ones are digested at once. */
const KEPT_WHOLE = 64 * 1024;

interface Call {
  name: string;
  program: string | undefined;
  input: string;
  output: unknown;
  digest: number | undefined;
  error: boolean;
  since: number;
  at: number;
}

export interface Repeats {
  latest: Call[];
  /** For each cycle length, how many calls in a row have matched the call that far back, and since when. */
  streaks: { matches: number; since: number }[];
}

export interface Cycle {
  names: string[];
  times: number;
  since: number;
  until: number;
}

export function newRepeats(): Repeats {
  return { latest: [], streaks: Array.from({ length: LONGEST_CYCLE }, () => ({ matches: 0, since: 0 })) };
}

export function noteCall(
  { latest, streaks }: Repeats,
  { name, input, since, waits }: { name: string; input: unknown; since: number; waits: boolean },
  { output, error }: { output: unknown; error: boolean },
  at: number,
): void {
  const command = commandOf(input);
  if (waits || onlyWaits(name, command)) return;
  // Of a call that tells neither, nothing is known to be the same.
  if (input === undefined && output === undefined) latest.length = 0;
  const call: Call = {
    name,
    program: SHELL_TOOL.test(name) ? command : undefined,
    input: inputKey(input),
    output,
    digest: undefined,
    error,
    since,
    at,
  };
  if (typeof output === 'string' && output.length > KEPT_WHOLE) digestOf(call);
  streaks.forEach((streak, index) => {
    const earlier = latest[latest.length - 1 - index];
    const same = earlier?.name === name && earlier.input === call.input && earlier.error === error;
    if (!same || digestOf(earlier) !== digestOf(call)) streak.matches = 0;
    else if (streak.matches++ === 0) streak.since = earlier.since;
  });
  if (latest.push(call) > LONGEST_CYCLE) latest.shift();
}

/** The shortest cycle that the latest calls have been through at least `times` times. */
export function findCycle({ latest, streaks }: Repeats, times: number): Cycle | null {
  const index = streaks.findIndex(({ matches }, back) => matches >= (back + 1) * Math.max(1, times - 1));
  const streak = streaks[index];
  if (!streak) return null;
  return {
    names: latest.slice(-index - 1).map(labelOf),
    times: Math.floor(streak.matches / (index + 1)) + 1,
    since: streak.since,
    until: latest.at(-1)?.at ?? streak.since,
  };
}

/** The tool's name, and for a shell only the program's: the rest of a command line can hold a key. */
function labelOf({ name, program }: Call): string {
  const word = /^\s*(?:[\w./-]*\/)?([a-z][\w.+-]{0,19})(?:\s|$)/.exec(program ?? '')?.[1];
  return word ? `${name} (${word})` : name;
}

const INCIDENTAL_KEY =
  /^(description|justification|.*timeout.*|yield_time_ms|max_output_tokens|(call|request|trace|chunk|tool_?use)_?id)$/i;
const VOLATILE_KEY = /^(id|uuid|pg?id|ts|at|time|timestamp|.*(duration|elapsed).*|(started|ended|finished)_?at)$/i;
const TIMESTAMP = String.raw`\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.,]*(?:Z|[+-]\d\d:?\d\d)?`;
const VOLATILE_IN_INPUT = new RegExp(String.raw`${TIMESTAMP}|\btimeout[ =]\d+[smh]?`, 'g');
const VOLATILE_IN_OUTPUT = new RegExp(
  [
    TIMESTAMP,
    String.raw`\b\d\d?:\d\d:\d\d(?:[.,]\d+)?`,
    String.raw`\b1\d{9}(?:\d{3}|\.\d+)?\b`,
    String.raw`\b(?:\d+m ?)?\d+(?:\.\d+)? ?(?:[mn\xb5]?s|secs?|(?:milli)?seconds?)\b`,
    String.raw`\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b`,
    String.raw`\b(?:(?:chunk|request|trace|call)[ _-]?id|pg?id|duration_ms)\b[:= ]{1,3}[\w.-]+`,
  ].join('|'),
  'gi',
);

function inputKey(input: unknown): string {
  // A call whose only argument is a description is told from the next by that description.
  const bare = isObject(input) && Object.keys(input).every((key) => INCIDENTAL_KEY.test(key));
  return flatten(input, (key) => !bare && INCIDENTAL_KEY.test(key), 0).replace(VOLATILE_IN_INPUT, '');
}

function digestOf(call: Call): number {
  if (call.digest !== undefined) return call.digest;
  const ignored = (key: string) => INCIDENTAL_KEY.test(key) || VOLATILE_KEY.test(key);
  call.digest = hash(flatten(call.output, ignored, 0).replace(VOLATILE_IN_OUTPUT, ''));
  call.output = undefined;
  return call.digest;
}

const DEEPEST = 64;

/** A value as text, whatever the order of its keys. */
function flatten(value: unknown, ignored: (key: string) => boolean, depth: number): string {
  if (!isObject(value) || depth > DEEPEST) return isObject(value) ? '…' : String(value);
  let text = '';
  for (const key of Array.isArray(value) ? Object.keys(value) : Object.keys(value).sort()) {
    if (!ignored(key)) text += `${key}\0${flatten(value[key], ignored, depth + 1)}\0`;
  }
  return text;
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null;
}

/** FNV-1a. A false loop needs the same collision several times running. */
function hash(text: string): number {
  let value = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) value = Math.imul(value ^ text.charCodeAt(index), 0x01000193);
  return value;
}
