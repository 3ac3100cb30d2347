// Which changes the user is told of, and in what words.
import type { Change } from '../../core/model/change';
import { formatDuration } from '../../core/model/duration';
import { isLimitReason } from '../../core/model/record';
import type { Run } from '../../core/model/run';
import type { Settings } from '../../core/model/settings';
import { describeWaiting } from '../../core/present/fact-words';
import { viewAlert } from '../../core/present/view';
import { alertTitle, describeEnd } from '../../core/present/wording';
import type { Notice } from '../../protocol/messages';

export function noticeOf(change: Change, run: Run, settings: Settings): Notice | null {
  const tell = (kind: Notice['kind'], text: string): Notice => ({ kind, text, run, alert: null });
  switch (change.kind) {
    case 'alert': {
      // A run only repeats the alert of a loop that is joined to it.
      if (change.again || (!run.loop && change.alert.kind === 'not-converging')) return null;
      const alert = viewAlert(change.alert);
      return { ...tell('alert', `${run.name}, ${alertTitle(alert)}: ${alert.message}.`), alert };
    }
    case 'needs-you':
      return settings.notifyNeedsYou ? tell('needs-you', `${run.name} ${describeWaiting(change.waiting)}.`) : null;
    case 'turn-finished':
      if (change.ms < (settings.notifyTurnLongerThan || Infinity)) return null;
      return tell('turn-finished', `${run.name} finished a turn of ${formatDuration(change.ms)}.`);
    case 'ended':
      if (!run.end || !isLimitReason(run.end.reason) || !settings.notifyLimitEnded) return null;
      return tell('limit-ended', `${run.name} was ${describeEnd(run.end)}.`);
    case 'started':
    case 'alert-cleared':
      return null;
  }
}
