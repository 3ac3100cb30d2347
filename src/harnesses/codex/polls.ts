// Codex's calls that only ask how a running command is going, which it does by writing nothing to it.
import * as z from 'zod/mini';
import { onlyWaits } from '../../core/activity/waiting-calls';

const keystrokesSchema = z.object({ chars: z.string().check(z.minLength(1)) });
const TOOL_USE = /\btools\s*(?:\.\s*(\w+)|\[)/;
const KEYSTROKES = /\bchars\b(?!["']?\s*:\s*(?:""|''|``)\s*[,}])/;
const COMMAND = /\bcmd["']?\s*:\s*(["'`])((?:\\.|(?!\1)[^\\])*)\1/;

export function isPoll(name: string, input: unknown): boolean {
  if (name === 'write_stdin') return !keystrokesSchema.safeParse(input).success;
  return name === 'exec' && typeof input === 'string' && scriptOnlyPolls(input);
}

/** In code mode, the model calls its tools from a script. */
function scriptOnlyPolls(script: string): boolean {
  const [, ...parts] = script.split(TOOL_USE) as (string | undefined)[];
  if (parts.length === 0) return /\bsetTimeout\b/.test(script);
  for (let index = 0; index < parts.length; index += 2) {
    const [tool = '', rest = ''] = parts.slice(index, index + 2);
    if (tool === 'write_stdin' ? KEYSTROKES.test(rest) : !onlyWaits(tool, COMMAND.exec(rest)?.[2])) return false;
  }
  return true;
}
