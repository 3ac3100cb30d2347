// How each harness is known by its command line. This is apart from the adapters, so that `run` loads none of them.
import { basename } from 'node:path';

interface Program {
  /** The names of its programs and scripts, without extension. */
  programs: RegExp;
  /** First arguments with which it is no agent. */
  chores?: RegExp;
  grace?: number;
}

const TABLE = {
  claude: {
    programs: /^claude(-code)?$/,
    chores:
      /^(mcp|config|update|upgrade|install|doctor|plugins?|auth|setup-token|--ripgrep|--chrome-native-host|--type=.*)$/,
  },
  codex: {
    programs: /^codex(-(x86_64|aarch64)[\w-]*)?$/,
    chores:
      /^(login|logout|mcp|completion|apply|sandbox|debug|features|--sandbox-policy.*|--codex-run-as.*|--type=.*)$/,
  },
  gemini: { programs: /^gemini(-cli)?$/, chores: /^(mcp|extensions?|skills?|hooks?)$/ },
  opencode: {
    programs: /^\.?opencode(-ai)?$/,
    chores:
      /^(auth|providers|upgrade|uninstall|models|stats|export|import|db|debug|mcp|session|completion|attach|x|-e)$/,
  },
  // It drains for 30 s on TERM.
  'buzz-acp': { programs: /^buzz-acp$/, grace: 60_000 },
} satisfies Record<string, Program>;

export type HarnessName = keyof typeof TABLE;

const PROGRAMS = Object.entries<Program>(TABLE).map(([name, program]) => ({ name: name as HarnessName, ...program }));

const INTERPRETER = /^(node(js|\d+)?|bun|deno|(ba|da|z)?sh)$/;
const INFORMATIONAL = /^(--version|--help|-v|-V|-h)$/;

/** Whether a process of this name is worth a look at its arguments. Node names itself after its thread. */
export function mayBeHarness(name: string): boolean {
  return (
    /^(node|bun|deno|MainThread|\d+\.\d+\.\d+)/.test(name) ||
    PROGRAMS.some(({ programs }) => programs.test(stemOf(name)))
  );
}

/** The harness that a command line runs, with the harness's own arguments. */
export function recognise(argv: string[], name = ''): { name: HarnessName; grace?: number; args: string[] } | null {
  let at = 0;
  if (INTERPRETER.test(stemOf(argv[0] ?? ''))) {
    at = argv.findIndex((arg, index) => index > 0 && (!arg.startsWith('-') || /^(-[ecp]|--eval)$/.test(arg)));
  }
  const program = argv[at] ?? '';
  // A package's entry point is known by its package.
  const stem = /@[\w-]+[/\\]([\w-]+)[/\\](?:dist[/\\])?(?:cli|index)\.[cm]?js$/.exec(program)?.[1] ?? stemOf(program);
  const harness = PROGRAMS.find(({ programs }) => programs.test(stem) || programs.test(stemOf(name)));
  const args = argv.slice(at + 1);
  return harness && !harness.chores?.test(args[0] ?? '') && !INFORMATIONAL.test(args[0] ?? '')
    ? { name: harness.name, grace: harness.grace, args }
    : null;
}

function stemOf(path: string): string {
  return basename(path).replace(/\.(exe|cmd|[cm]?js)$/, '');
}
