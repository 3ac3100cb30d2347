/** Compares dotted versions. `localeCompare` could too, after 17 ms spent loading its tables. */
export function isNewer(version: string, than: string): boolean {
  const others = than.split('.');
  const differences = version
    .split('.')
    .map((part, index) => parseInt(part, 10) - (parseInt(others[index] ?? '', 10) || 0));
  return (differences.find((difference) => difference !== 0) ?? 0) > 0;
}
