/** No run's id begins with this letter. */
export const LOOP_ID_PREFIX = 'l';

export function isLoopId(id: string): boolean {
  return id.startsWith(LOOP_ID_PREFIX);
}
