// Finds a model that goes round with no tool call: the same answer, or one compaction after another.
import { type Digest, digest, isSameResult } from './noise';

interface Streak {
  times: number;
  since: number;
  until: number;
}

/** Since the last tool call, or the last thing that the model had not been told before. */
export interface Echoes {
  /** The text is digested only when there is a second to compare it with. */
  answers: (Streak & { said: string | Digest; empty: boolean }) | null;
  compactions: Streak | null;
}

export type Echo = Streak & { what: 'answer' | 'empty-answer' | 'compaction' };

export function noteWords(echoes: Echoes, text: string, at: number): void {
  const words = text.trim();
  const last = echoes.answers;
  const said = last ? digest(words) : words;
  if (
    last &&
    typeof said !== 'string' &&
    isSameResult(typeof last.said === 'string' ? digest(last.said) : last.said, said)
  ) {
    echoes.answers = { ...last, said, times: last.times + 1, until: at };
    return;
  }
  echoes.answers = { said, empty: words === '', times: 1, since: at, until: at };
  echoes.compactions = null;
}

export function noteCompaction(echoes: Echoes, at: number): void {
  const { times = 0, since = at } = echoes.compactions ?? {};
  echoes.compactions = { times: times + 1, since, until: at };
}

export function forgetEchoes(echoes: Echoes): void {
  echoes.answers = echoes.compactions = null;
}

export function findEcho({ answers, compactions }: Echoes, times: number): Echo | null {
  const least = Math.max(2, times);
  if (answers && answers.times >= least) return { ...answers, what: answers.empty ? 'empty-answer' : 'answer' };
  return compactions && compactions.times >= least ? { ...compactions, what: 'compaction' } : null;
}
