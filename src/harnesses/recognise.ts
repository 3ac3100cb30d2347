// How each harness is known by its command line.
import { basename } from 'node:path';
import { type Descriptor, fitsRule } from './descriptor';
import { DESCRIPTORS } from './descriptors';

const INTERPRETER = /^(node(js|\d+)?|bun|deno|(ba|da|z)?sh)$/;
const INFORMATIONAL = /^(--version|--help|-v|-V|-h)$/;

/** Whether a process of this name is worth a look at its arguments. Node names itself after its thread. */
export function mayBeHarness(name: string): boolean {
  return (
    /^(node|bun|deno|MainThread|\d+\.\d+\.\d+)/.test(name) ||
    DESCRIPTORS.some(({ programs }) => programs.test(stemOf(name)))
  );
}

/** The harness that a command line runs, with the harness's own arguments. */
export function recognise(argv: string[], name = ''): { harness: Descriptor; args: string[] } | null {
  let at = 0;
  if (INTERPRETER.test(stemOf(argv[0] ?? ''))) {
    at = argv.findIndex((arg, index) => index > 0 && (!arg.startsWith('-') || /^(-[ecp]|--eval)$/.test(arg)));
  }
  const program = argv[at] ?? '';
  // A package's entry point is known by its package.
  const stem =
    /@[\w-]+[/\\]([\w-]+)[/\\](?:(?:dist|bundle)[/\\])*(?:cli|index)\.[cm]?js$/.exec(program)?.[1] ?? stemOf(program);
  const harness = DESCRIPTORS.find(({ programs }) => programs.test(stem) || programs.test(stemOf(name)));
  const args = argv.slice(at + 1);
  return harness && !fitsRule(harness.chores, args) && !INFORMATIONAL.test(args[0] ?? '') ? { harness, args } : null;
}

const ROLES = ['privateServer', 'server', 'errand', 'part', 'launcher', 'client', 'maybeClient'] as const;

/** Each is explained in `HostRules`. A command line that is `alone` has nothing to do with a shared server. */
export type Role = (typeof ROLES)[number] | 'alone';

export function roleOf({ host }: Descriptor, args: string[]): Role {
  return ROLES.find((role) => fitsRule(host?.[role], args)) ?? 'alone';
}

/** A `HostTest`. A server that only its parent talks to goes with that parent. */
export function testForHost({ name }: { name: string }, argv: () => string[]): string | null {
  const found = mayBeHarness(name) ? recognise(argv(), name) : null;
  if (!found) return null;
  return ['server', 'part'].includes(roleOf(found.harness, found.args)) ? (found.harness.marks?.session ?? '') : null;
}

function stemOf(path: string): string {
  return basename(path).replace(/\.(exe|cmd|[cm]?js)$/, '');
}
