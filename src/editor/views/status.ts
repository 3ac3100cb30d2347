import { formatCountdown } from '../../core/model/duration';
import { type Run, standingAlerts } from '../../core/model/run';
import { alertTitle, describeState, failureTitle, STOP_PENDING } from '../../core/present/wording';
import { asLabel, asMarkdown } from '../escape';
import { fits, RUN_ACTIONS, type RunActionName } from '../run-actions';
import { concernOf, pendingDeadline, rankRuns, type Scene } from '../scene';
import { formatMoment, iconOf } from './run-look';

export interface Status {
  text: string;
  background: 'warning' | 'error' | null;
  /** Markdown. It holds no running time, since a tooltip that changes is redrawn under the pointer. */
  tooltip: string;
}

export const TOOLTIP_ACTIONS = ['showReport', 'goToTerminal', 'changeDeadline', 'stop'] satisfies RunActionName[];

const NAME_LENGTH = 24;
const RUNS_IN_TOOLTIP = 8;

/** The most urgent concern on the warning background, else the nearest deadline, else how many are at work. */
export function statusOf(scene: Scene): Status {
  const { link } = scene;
  if (link.state === 'connected') {
    const runs = rankRuns(scene);
    const urgent = runs[0] && concernOf(runs[0], scene);
    return { text: headline(runs, scene), background: urgent ? 'warning' : null, tooltip: tooltip(runs, scene) };
  }
  if (link.state === 'connecting') return { text: '$(loading~spin) Stallwatch', background: null, tooltip: 'Starting' };
  const failed = link.state === 'failed';
  return {
    text: `$(debug-disconnect) Stallwatch: ${failed ? 'no monitor' : 'reconnecting'}`,
    background: failed ? 'error' : null,
    tooltip: [
      `The monitor cannot be reached. ${failed ? inTooltip(link.reason) : ''}`,
      'Stallwatch keeps trying. TTLs hold without it.',
      '[Show Log](command:stallwatch.showLog)',
    ].join('\n\n'),
  };
}

function headline([first, ...others]: Run[], scene: Scene): string {
  if (!first) return '$(pulse)';
  const name = asLabel(first.name, NAME_LENGTH);
  const concern = concernOf(first, scene);
  const deadline = pendingDeadline(first);
  const countdown = deadline && formatCountdown(Date.parse(deadline) - scene.now);
  const pending = first.stopAfterTurn ? ` · ${STOP_PENDING}` : '';
  if (concern) {
    const what = concern.kind === 'needs-you' ? 'needs you' : alertTitle(concern);
    const why = concern.kind === 'failed' && first.failure && failureTitle(first.failure);
    const more = others.filter((run) => concernOf(run, scene)).length;
    return [`$(${iconOf(first, scene).id}) ${name}: ${what}`, why, countdown, more && `+${more}`]
      .filter(Boolean)
      .join(' · ');
  }
  if (countdown) {
    const text = `$(watch) ${name} ${first.state === 'stopping' ? 'stopping' : countdown}${pending}`;
    return others.length > 0 ? `${text} · +${others.length}` : text;
  }
  if (others.length === 0) return `$(pulse) ${name}: ${asLabel(steadyState(first), NAME_LENGTH)}${pending}`;
  const all = [first, ...others];
  const unread = all.filter((run) => run.unreadable).length;
  const resting = all.filter((run) => !run.unreadable && isResting(run)).length;
  const counts = Object.entries({ working: all.length - unread - resting, idle: resting, unreadable: unread });
  return `$(pulse) ${counts.flatMap(([word, amount]) => (amount ? `${amount} ${word}` : [])).join(', ')}`;
}

function isResting(run: Run): boolean {
  return ['idle', 'failed', 'ended', 'needs-you'].includes(run.state) || !!run.loop?.convergence.converged;
}

function steadyState(run: Run): string {
  return run.waitingOn?.what.replace(/ for$/, '') ?? describeState({ ...run, stopAfterTurn: null }, 0);
}

function tooltip(runs: Run[], scene: Scene): string {
  const hidden = runs.length - RUNS_IN_TOOLTIP;
  return [
    ...(runs.length === 0 ? ['**Stallwatch**: no agent is running'] : []),
    ...runs.slice(0, RUNS_IN_TOOLTIP).map((run) => describeRun(run, scene)),
    ...scene.problems.map((problem) => `$(error) ${inTooltip(problem)}`),
    '---',
    `[Start Harness…](command:stallwatch.start) · [All Runs${hidden > 0 ? ` (${hidden} more)` : ''}](command:stallwatch.runs.focus)`,
  ].join('\n\n');
}

function describeRun(run: Run, scene: Scene): string {
  const deadline = pendingDeadline(run);
  const facts = [
    steadyState(run),
    run.stopAfterTurn && STOP_PENDING,
    deadline && `until ${formatMoment(deadline, scene.now)}`,
    !scene.isHere(run) && `in ${run.cwd}`,
  ];
  const argument = encodeURIComponent(JSON.stringify([run.id]));
  return [
    `$(${iconOf(run, scene).id}) **${inTooltip(run.name.trim())}** · ${inTooltip(facts.filter(Boolean).join(' · '))}`,
    ...standingAlerts(run).map(({ kind, message }) => inTooltip(`${alertTitle({ kind })}: ${message}`)),
    TOOLTIP_ACTIONS.filter((name) => fits(name, run, scene))
      .map((name) => `[${RUN_ACTIONS[name].title}](command:stallwatch.${name}?${argument})`)
      .join(' · '),
  ].join('  \n');
}

/** Icons are drawn after the Markdown is, so they are escaped first. Hiding the bracket keeps that escape as it is. */
function inTooltip(text: string): string {
  return asMarkdown(asLabel(text, 300)).replaceAll('$(', () => '$\\(');
}
