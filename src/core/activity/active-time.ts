// The time that counts toward alerts and limits: none asleep, none waiting for the user, none from a changed clock.

export interface Paused {
  /** Time asleep or waiting for the user, in order and apart. */
  pauses: { from: number; to: number }[];
}

const MAX_PAUSES = 1000;

export function addPause(activity: Paused, from: number, to: number): void {
  if (to <= from) return;
  const { pauses } = activity;
  const later = pauses.splice(pauses.findLastIndex((pause) => pause.to < from) + 1);
  const merged = later.filter((pause) => pause.from <= to);
  pauses.push(
    { from: Math.min(from, merged[0]?.from ?? from), to: Math.max(to, merged.at(-1)?.to ?? to) },
    ...later.slice(merged.length),
  );
  if (pauses.length > MAX_PAUSES) pauses.shift();
}

/** The time from `from` to `to`, less time asleep or waiting for the user. */
export function activeTime(activity: Paused, from: number, to: number): number {
  let time = to - from;
  for (let index = activity.pauses.length - 1; index >= 0; index--) {
    const pause = activity.pauses[index];
    if (!pause || pause.to <= from) break;
    time -= Math.max(0, Math.min(to, pause.to) - Math.max(from, pause.from));
  }
  return Math.max(0, time);
}
