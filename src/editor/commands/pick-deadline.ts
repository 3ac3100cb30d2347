import * as vscode from 'vscode';
import { formatDuration, parseDeadlineChange } from '../../core/model/duration';
import { messageOf } from '../../core/model/errors';
import { asLabel } from '../escape';
import { formatMoment } from '../views/run-look';

export interface DeadlineQuestion {
  title: string;
  /** The deadline that `+15m` would extend. */
  current?: string | null;
  preselected: string;
  /** Throws if the answer will not do. */
  check?: (answer: string) => unknown;
}

type Item = vscode.QuickPickItem & { answer?: string };

/** Offers common TTLs and takes any that is typed. The answer is text such as `1h`, `+15m` or `off`. */
export function pickDeadline(question: DeadlineQuestion): Promise<string | undefined> {
  const { title, current, preselected } = question;
  const presets = [...(current ? ['+15m', '+1h'] : []), '15m', '30m', '1h', '2h', '8h', 'off']
    .map((answer) => itemFor(answer, question))
    .filter((item) => item.answer);
  const itemsFor = (typed: string): Item[] => {
    const item = { ...itemFor(typed, question), alwaysShow: true };
    const named = presets.filter(({ label }) => label.toLowerCase().startsWith(typed.trim().toLowerCase()));
    return item.answer || named.length === 0 ? [item] : named;
  };

  const picker = vscode.window.createQuickPick<Item>();
  picker.title = title;
  picker.placeholder = `When should it be stopped? Pick a TTL, or type one such as 90s or ${current ? '+' : ''}1h30m`;
  picker.ignoreFocusOut = true;
  picker.items = presets;
  picker.activeItems = presets.filter(({ answer }) => answer === preselected);
  picker.onDidChangeValue((typed) => (picker.items = itemsFor(typed)));
  picker.show();
  return new Promise<string | undefined>((resolve) => {
    picker.onDidHide(() => resolve(undefined));
    picker.onDidAccept(() => {
      // Enter can come before the list has caught up with the typing.
      const offered = itemsFor(picker.value);
      const answer = (offered.length === 1 ? offered : picker.selectedItems)[0]?.answer;
      if (answer) resolve(answer);
    });
  }).finally(() => picker.dispose());
}

function itemFor(answer: string, { current, check }: DeadlineQuestion): Item {
  try {
    const change = parseDeadlineChange(answer);
    check?.(answer);
    if (change.kind === 'off') return { label: 'No deadline', answer };
    const from = change.kind === 'set' ? Date.now() : Date.parse(current ?? '');
    if (Number.isNaN(from)) return { label: '$(error) There is no deadline to extend.' };
    const label = `${change.kind === 'extend' ? '+' : ''}${formatDuration(change.ms)}`;
    return { label, description: `until ${formatMoment(from + change.ms, Date.now())}`, answer };
  } catch (error) {
    return { label: `$(error) ${asLabel(messageOf(error))}` };
  }
}
