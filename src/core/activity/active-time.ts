// The time that counts toward alerts and limits: none asleep, none waiting for the user, none from a changed clock.
import type { Activity } from './activity';

const MAX_PAUSES = 1000;

export function addPause(activity: Activity, from: number, to: number): void {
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
export function activeTime(activity: Activity, from: number, to: number): number {
  let time = to - from;
  for (let index = activity.pauses.length - 1; index >= 0; index--) {
    const pause = activity.pauses[index];
    if (!pause || pause.to <= from) break;
    time -= Math.max(0, Math.min(to, pause.to) - Math.max(from, pause.from));
  }
  return Math.max(0, time);
}

/** Moves every time in the state, for a system clock that has been set `by` ms forward. */
export function shiftTimes(activity: Activity, by: number): void {
  const shift = <Key extends string>(owner: Record<Key, number> | null, ...keys: Key[]) => {
    for (const key of keys) if (owner) owner[key] += by;
  };
  shift(activity, 'startedAt', 'lastLife', 'lastProgress', 'lastSubagentProgress', 'lastUsage', 'lastToolEnd');
  shift(activity, 'attendedUntil', 'lastTurnEnd');
  for (const pause of activity.pauses) shift(pause, 'from', 'to');
  for (const thread of activity.threads) {
    shift(thread, 'lastProgress');
    shift(thread.lastTurn, 'since', 'until');
    shift(thread.request, 'since', 'opened');
    shift(thread.retry, 'since', 'until');
    if (thread.turn !== thread.lastTurn) shift(thread.turn, 'since');
    for (const open of [thread.needsYou, ...thread.tools.values()]) shift(open, 'since');
  }
}
