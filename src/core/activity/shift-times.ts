import type { Activity } from './activity';

/** Moves every time in the state, for a system clock that has been set `by` ms forward. */
export function shiftTimes(activity: Activity, by: number): void {
  const shift = <Key extends string>(owner: Record<Key, number> | null, ...keys: Key[]) => {
    for (const key of keys) if (owner) owner[key] += by;
  };
  shift(activity, 'startedAt', 'lastLife', 'lastProgress', 'lastSubagentProgress', 'lastUsage', 'lastToolEnd');
  shift(activity, 'attendedUntil', 'lastTurnEnd', 'lastExitTells', 'lastAnswer');
  shift(activity.failure, 'at');
  shift(activity, 'failedAgainAt');
  for (const pause of activity.pauses) shift(pause, 'from', 'to');
  for (const call of activity.lingering) shift(call, 'since', 'until');
  for (const thread of activity.threads) {
    shift(thread, 'lastProgress');
    shift(thread.lastTurn, 'since', 'until');
    shift(thread.request, 'since', 'opened');
    for (const streak of [thread.echoes.answers, thread.echoes.compactions]) shift(streak, 'since', 'until');
    shift(thread.retry, 'since', 'until');
    if (thread.turn !== thread.lastTurn) shift(thread.turn, 'since');
    for (const open of [thread.needsYou, ...thread.tools.values()]) shift(open, 'since');
  }
}
