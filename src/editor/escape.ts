// Text from users and agents, made to stay text in each place where the editor would read markup in it.
import { plainText } from '../core/model/text';

/** For the status bar, quick picks and terminal tabs, where `$(name)` draws an icon. */
export function asLabel(text: string, maxLength?: number): string {
  return plainText(text, maxLength).replace(/\$\([a-z\d-]+(~[a-z]+)?\)/gi, '\\$&');
}

/** For notifications and prompts, which draw `[text](target)` as a link and have no way to escape one. */
export function asMessage(text: string): string {
  return plainText(text, 1000).replaceAll('](', ']\u200b(');
}

/** For Markdown, where a bare address is a link too. */
export function asMarkdown(text: string): string {
  return plainText(text, Infinity).replace(/[\\`*_[\]<>|~&$#@]|:(?=\/\/)|(?<=www)\./gi, '\\$&');
}

/** For a POSIX shell. */
export function asShellWord(text: string): string {
  return `'${text.replaceAll("'", String.raw`'\''`)}'`;
}
