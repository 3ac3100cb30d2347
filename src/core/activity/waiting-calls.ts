// Tool calls that only wait. Repeating one is patience, not a loop.

const WAITING_TOOL = /^(sleep|wait|poll|monitor|(wait|poll)_\w+)$/i;
/** Commands that ask how a job elsewhere is going. */
const POLL =
  /^(wait|jobs|kill -0|ps -p|tail -[fF]|gh (run (view|watch|list)|pr checks)|kubectl (wait|rollout status))\b/;
const LOOK = /^(echo|printf|true|date|cd|cat|tail|head|ls|grep|wc|jq|test|curl|ps|pgrep|done|fi|\[)(\s|$)/;
const SLEEP = /^(?:sleep|start-sleep(?: -s\w*)?) +([\d.]*)([mh]?)/i;
/** A command that begins with a pause this long is a poll, unless it goes on to test or build. */
const POLLING_PAUSE_SECONDS = 5;
const QUOTED = /\\.|'[^']*'|"(?:\\.|[^"\\])*"/gs;
/** Programs for which `test` or `build` is a verb. For any other it may be a folder, or a job to ask about. */
const RUNNERS =
  'npm|pnpm|yarn|bun|deno|node|nx|turbo|cargo|go|zig|swift|dotnet|mvnw?|gradlew?|sbt|lein|mix|rake|rails|composer|' +
  'dart|flutter|stack|cabal|dune|hatch|pdm|make|just|task|cmake|meson|ninja|bazel';
/** Its result depends on the files, which waiting does not change. */
const TEST_OR_BUILD = new RegExp(
  String.raw`^(?:\w+=\S* +|timeout \S+ +|(?:npx|bunx|python3? -m|(?:uv|poetry|bundle|pnpm) (?:run|exec)) +)*(?:\S*/)?(?:` +
    String.raw`pytest|unittest|jest|vitest|mocha|rspec|phpunit|ctest|tox|tsc|eslint|mypy|ruff|(?:run[_-]?)?tests?\.\w+|make(?= *$| +[-\d>])|` +
    String.raw`(?:${RUNNERS}) +(?:run +|--)?(?:test(?::\S+)?|build|lint|typecheck|clippy)|(?:cargo|make) check)(?:\s|$)`,
);

/** The command line of a shell tool's input. */
export function commandOf(input: unknown): string | undefined {
  if (typeof input === 'string') return input;
  if (typeof input !== 'object' || input === null) return undefined;
  const command = 'command' in input ? input.command : 'cmd' in input ? input.cmd : undefined;
  if (!Array.isArray(command)) return typeof command === 'string' ? command : undefined;
  const words = command.filter((word) => typeof word === 'string');
  return /^-l?c$/.test(words[1] ?? '') ? words[2] : words.join(' ');
}

const RUNS_OR_IS_QUICK =
  /^(bash|(local_)?shell|\w+_command|(apply_)?patch|(multi)?edit|(write|read)(_file)?|replace|glob|grep|list|ls|find)$/i;
const SCRIPT_TOOL = /\btools\s*(?:\.\s*(\w+)|\[)/g;

/** Whether a call would soon have a process or be over, unless it were held for approval. A web fetch or an MCP call would not. */
export function isNeverSlowAlone(name: string, input: unknown): boolean {
  if (name !== 'exec' || typeof input !== 'string') return RUNS_OR_IS_QUICK.test(name);
  const used = [...input.matchAll(SCRIPT_TOOL)];
  return used.length > 0 && used.every(([, tool = '']) => RUNS_OR_IS_QUICK.test(tool));
}

export function onlyWaits(name: string, command: string | undefined): boolean {
  if (WAITING_TOOL.test(name)) return true;
  if (command === undefined || !/sleep|wait|jobs|kill|ps |tail|gh |kubectl/i.test(command)) return false;
  const steps = command
    .replace(QUOTED, '""')
    .split(/[;|\n]|&&/)
    .map((step) => step.trim().replace(/^(do|then|until|while) +/, ''));
  const pauses = steps.map((step) => SLEEP.exec(step));
  const isLong = (pause: RegExpExecArray | null | undefined) =>
    !!pause && (!!pause[2] || Number(pause[1]) >= POLLING_PAUSE_SECONDS);
  if (steps.some((step) => TEST_OR_BUILD.test(step))) return false;
  if (isLong(pauses[steps.findIndex((step) => !LOOK.test(step))])) return true;
  const waits = steps.map((step, index) => !!pauses[index] || POLL.test(step));
  return waits.includes(true) && steps.every((step, index) => waits[index] || step === '' || LOOK.test(step));
}
