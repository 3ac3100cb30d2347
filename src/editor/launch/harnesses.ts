import which from 'which';

export interface Harness {
  command: string;
  title: string;
  /** The arguments before a task, which make it work with no terminal. */
  headless?: string[];
}

const HARNESSES: Harness[] = [
  { command: 'claude', title: 'Claude Code', headless: ['-p'] },
  { command: 'codex', title: 'Codex', headless: ['exec'] },
  { command: 'gemini', title: 'Gemini CLI', headless: ['-p'] },
  { command: 'opencode', title: 'opencode', headless: ['run'] },
  { command: 'buzz-acp', title: 'buzz-acp' },
];

export async function harnessesOnPath(): Promise<Harness[]> {
  const paths = await Promise.all(HARNESSES.map(({ command }) => which(command, { nothrow: true })));
  return HARNESSES.filter((_, index) => paths[index]);
}
