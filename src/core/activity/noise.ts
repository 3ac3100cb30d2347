// Whether two calls or results are the same but for what differs at every run: times, pids, addresses and made-up names.
// A count, a hash or a port is none of those.

/** A result with its noise taken out. */
export interface Digest {
  hash: number;
  /** The names in its scratch paths. Only beside another's can one be seen to be made up. */
  names: string[];
}

const INCIDENTAL_KEY =
  /^(description|justification|.*timeout.*|yield_time_ms|max_output_tokens|(call|request|trace|chunk|tool_?use)_?id)$/i;
const VOLATILE_KEY = /^(id|uuid|pg?id|ts|at|time|timestamp|.*(duration|elapsed).*|(started|ended|finished)_?at)$/i;
const TIMESTAMP = String.raw`\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.,]*(?:Z|[+-]\d\d:?\d\d)?`;
const VOLATILE_IN_INPUT = new RegExp(String.raw`${TIMESTAMP}|\btimeout[ =]\d+[smh]?`, 'g');

const TIMES = [
  TIMESTAMP,
  String.raw`\b\d\d?:\d\d:\d\d(?:[.,]\d+)?`,
  String.raw`\b1\d{9}(?:\d{3}|\.\d+)?\b`,
  String.raw`\b(?:\d+m ?)?\d+(?:\.\d+)? ?(?:[mn\xb5]?s|secs?|(?:milli)?seconds?)\b`,
];
const IDS = [
  String.raw`\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b`,
  String.raw`\b(?:(?:chunk|request|trace|call)[ _-]?id|pg?id|duration_ms)\b[:= ]{1,3}[\w.-]+`,
  String.raw`\b(?:seed|pytest-)[:= ]{0,3}\d+`,
];
/** A number is taken for a process's or a thread's only where the text says so, or where runtimes and loggers put one. */
const PIDS = [
  String.raw`(?<![a-z])(?:p?pid|tid|lwp|goroutine)["':=#_ -]{0,3}\d+`,
  String.raw`\((?:node|deno|bun|electron):\d+\)|\([\w-]{1,40}:\d+\): |==\d+==`,
  String.raw`(?<=[a-z])\[\d{3,7}(?::\d+)?\](?=: | [a-z]{2})`,
  String.raw`\b\d{2,7} +(?=Segmentation fault|Aborted|Killed|Terminated|Bus error|Illegal instruction|Abort trap)`,
];
/** A checksum of 32 bits is shorter than a pointer, and a hash is longer. */
const ADDRESSES = [
  String.raw`\b0x[0-9a-f]{9,16}\b`,
  String.raw`\b(?:at|address|addr|pc|sp|bp)[ =:]{1,2}0x[0-9a-f]{6,8}\b`,
];
const TIME_IN_NAME = String.raw`(?<![\da-f])20\d\d[-_.]?[01]\d[-_.]?[0-3]\d[T_-]?[0-2]\d[-_.]?[0-5]\d(?:[-_.]?\d{2,9}){0,2}(?![\da-f])`;
const NUMBERED_PROCESS = String.raw`\b(?:process|thread)(?: id)?(?: '[^'\n]{1,80}')?[:=#( ]{1,3}\d{3,7}\b(?! [a-z]+s\b)`;
const VOLATILE = [...TIMES, ...IDS, ...PIDS];
const VOLATILE_IN_OUTPUT = new RegExp(VOLATILE.join('|'), 'gi');
/** In a success, these may name the very thing that was done: a photo, a migration, a forum's thread, a debugger's step. */
const VOLATILE_IN_ERROR = new RegExp([TIME_IN_NAME, NUMBERED_PROCESS, ...VOLATILE, ...ADDRESSES].join('|'), 'gi');
/** Not every harness marks an error, and a pipe hides an exit code. "0 failed" and `"error": null` are no errors. */
const READS_AS_ERROR = new RegExp(
  String.raw`(?:errors?|exception|\b(?:err!|fail(?:s|ed|ing|ures?)?|fatal|panic(?:ked)?|traceback|segmentation fault|aborted|refused|denied))` +
    String.raw`(?<!\b(?:0|no|without) \w{1,10})(?![\w/-]|\.\w|["'\0:= ]{1,4}(?:0\b|null|none|false|undefined|\[\]|""))|` +
    String.raw`\bexit(?:ed with)?[ _]?(?:code|status)["\0:= ]{1,3}-?[1-9]`,
  'i',
);
/** The JVM's name for an object: its class, and a stand-in for its address. */
const OBJECT_IDENTITY = /(?<=[.$][A-Z]\w{0,80};?)@[0-9a-f]{5,8}\b/g;

/** What follows a folder for temporary files, logs or saved output, or begins with a temporary name. */
const SCRATCH_PATH =
  /(?<=[/\\])(?:(?:[._]?(?:te?mp|logs?)|var[/\\]folders|tool-(?:results|outputs?))[/\\]|\.?te?mp(?![a-z]*(?:late|or)))[\w.+/\\-]+/gi;
/** What follows the folder in which a harness saves a large result. */
const SAVED_OUTPUT = /(?<=[/\\])tool-(?:results|outputs?)[/\\][\w.+/\\-]+/gi;
const NAME = /[^/\\.]+/g;
const MOST_NAMES = 500;

export function inputKey(input: unknown): string {
  // A call whose only argument is a description is told from the next by that description.
  const bare = isObject(input) && Object.keys(input).every((key) => INCIDENTAL_KEY.test(key));
  const text = flatten(input, (key) => !bare && INCIDENTAL_KEY.test(key), 0);
  // Every call of a replay comes here, and these two looks cost far less than the replacement.
  return text.includes('timeout') || /:\d\d/.test(text) ? text.replace(VOLATILE_IN_INPUT, '') : text;
}

export function digest(output: unknown, error = false): Digest {
  const names: string[] = [];
  const setAside = (name: string) => (names.length < MOST_NAMES && names.push(name) ? '*' : name);
  const text = flatten(output, (key) => INCIDENTAL_KEY.test(key) || VOLATILE_KEY.test(key), 0);
  const failed = error || READS_AS_ERROR.test(text);
  const steady = failed
    ? text.replace(VOLATILE_IN_ERROR, '').replace(OBJECT_IDENTITY, '')
    : text.replace(VOLATILE_IN_OUTPUT, '');
  return {
    hash: hash(steady.replace(failed ? SCRATCH_PATH : SAVED_OUTPUT, (path) => path.replace(NAME, setAside))),
    names,
  };
}

export function isSameResult(a: Digest, b: Digest): boolean {
  return (
    a.hash === b.hash &&
    a.names.every((name, index) => name === b.names[index] || areMadeUp(name, b.names[index] ?? ''))
  );
}

/** Words, as a person would name a file with, and perhaps a count. */
const WORDS = /^[_-]?(?:(?:[A-Z]?[a-z]{3,}(?![a-z])|[A-Z]{3,}(?![A-Za-z]))[_-]?)*\d{0,4}$/;
const CONTENT_HASH = /^[0-9a-f]{32,}$/;

/** Made-up names differ in a stretch of one length that spells nothing. A counter differs only in its last digits. */
function areMadeUp(a: string, b: string): boolean {
  let start = 0;
  let end = 0;
  const shortest = Math.min(a.length, b.length);
  while (start < shortest && a[start] === b[start]) start++;
  while (start + end < shortest && a.at(-1 - end) === b.at(-1 - end)) end++;
  const parts = [a, b].map((name) => name.slice(start, name.length - end));
  if (parts.every((part) => /^\d{5,}$/.test(part))) return true;
  if (a.length !== b.length || shortest - start - end < 4 || CONTENT_HASH.test(a)) return false;
  return /^tmp\w{6,10}$/.test(a) || !(parts.every((part) => WORDS.test(part)) || (WORDS.test(a) && WORDS.test(b)));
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
