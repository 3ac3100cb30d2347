// Control characters, line separators, and the marks that reorder text on screen.
const UNPRINTABLE = /[^ -~\xa0-\u2027\u202f-\u2065\u206a-\uffff]/g;

/** Text from a user or an agent as one bounded line that a terminal cannot act on. */
export function plainText(text: string, maxLength = 200): string {
  const cut = text.length > maxLength ? `${text.slice(0, maxLength - 1)}…` : text;
  return cut.replace(UNPRINTABLE, (character) => (/\s/.test(character) ? ' ' : '\ufffd'));
}

/** A value as an error message shows it. */
export function quote(value: unknown): string {
  if (typeof value === 'object' && value !== null) return Array.isArray(value) ? 'a list' : 'an object';
  return typeof value === 'string' ? `"${plainText(value, 80)}"` : String(value);
}

/** `toLocaleString` would cost each process 17 ms to load its tables. */
export function formatNumber(value: number): string {
  return String(Math.round(value)).replace(/\B(?=(\d{3})+$)/g, ',');
}

export function count(amount: number, noun: string, plural = `${noun}s`): string {
  return `${formatNumber(amount)} ${amount === 1 ? noun : plural}`;
}
