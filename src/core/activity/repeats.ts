// Finds a cycle of tool calls that repeats with the same inputs and results.
import { type Digest, digest, inputKey, isSameResult } from './noise';
import { commandOf, onlyWaits } from './waiting-calls';

const LONGEST_CYCLE = 16;
const SHELL_TOOL = /bash|shell|_command$/i;
/** Results up to this size are kept as they are until an input matches. Larger ones are digested at once. */
const KEPT_WHOLE = 64 * 1024;

interface Call {
  name: string;
  program: string | undefined;
  input: string;
  output: unknown;
  digest: Digest | undefined;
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
  let back = latest.length;
  for (const streak of streaks) {
    const earlier = back > 0 ? latest[--back] : undefined;
    const same = earlier?.name === name && earlier.input === call.input && earlier.error === error;
    if (!same || !isSameResult(digestOf(earlier), digestOf(call))) streak.matches = 0;
    else if (streak.matches++ === 0) streak.since = earlier.since;
  }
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

function digestOf(call: Call): Digest {
  call.digest ??= digest(call.output, call.error);
  call.output = undefined;
  return call.digest;
}

/** The tool's name, and for a shell only the program's: the rest of a command line can hold a key. */
function labelOf({ name, program }: Call): string {
  const word = /^\s*(?:[\w./-]*\/)?([a-z][\w.+-]{0,19})(?:\s|$)/.exec(program ?? '')?.[1];
  return word ? `${name} (${word})` : name;
}
