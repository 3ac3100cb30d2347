import { plainText } from '../core/model/text';

// A reader that has left is no fault.
process.stdout.on('error', () => undefined);

/** Waits until the text is out, since the process exits straight after. */
export function print(text: string): Promise<void> {
  return new Promise((resolve) => process.stdout.write(`${text}\n`, () => resolve()));
}

export function printJson(value: unknown): Promise<void> {
  // JSON escapes the first block of control characters, and a terminal acts on the second too.
  const escape = (character: string) => `\\u00${character.charCodeAt(0).toString(16)}`;
  return print(JSON.stringify(value, null, process.stdout.isTTY ? 2 : 0).replace(/[\x7f-\x9f]/g, escape));
}

export function warn(problems: string[]): void {
  for (const problem of problems) process.stderr.write(`stallwatch: ${line(problem)}\n`);
}

/** Text from anywhere as one line of output. */
export function line(text: string): string {
  return plainText(text, 2000);
}

/** One line for each row, in aligned columns. */
export function table(rows: string[][], indent = ''): string[] {
  const cells = rows.map((row) => row.map(line));
  const width = (column: number) => cells.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0);
  const widths = cells[0]?.map((_, column) => width(column)) ?? [];
  return cells.map((row) =>
    (indent + row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  ')).trimEnd(),
  );
}
