import { formatDuration } from '../core/model/duration';
import { standingAlerts } from '../core/model/run';
import { count } from '../core/model/text';
import { describeTokens } from '../core/present/wording';
import { type Checked, checkFile } from './replay';
import { readConfig } from '../store/config';
import { line, print, printJson, warn } from './output';

/** Exits 1 if an alert stands at the end of any file, and 2 if one cannot be read. */
export async function check(files: string[], { json }: { json?: boolean }): Promise<number> {
  const { settings, problems } = readConfig();
  const results = files.map((file) => checkFile(file, settings));
  warn(problems);
  for (const result of results) {
    warn(
      'error' in result
        ? [`${result.file}: ${result.error}.`]
        : result.problems.map((bad) => `${result.file}:${bad.line}: ${bad.cause}.`),
    );
  }
  const read = results.filter((result) => 'alerts' in result);
  if (json) await printJson(results);
  else if (read.length > 0) await print(read.flatMap(describe).map(line).join('\n'));
  return read.length < results.length ? 2 : read.some((result) => standingAlerts(result).length > 0) ? 1 : 0;
}

function describe({ file, format, alerts, tokens, convergence, subagents, state, skippedLines }: Checked): string[] {
  const loop = convergence && (convergence.converged ? 'converged' : convergence.stalled ? 'stalled' : 'not converged');
  const facts = [
    format,
    loop ?? state,
    state && describeTokens(tokens),
    skippedLines > 0 && `${count(skippedLines, 'line')} skipped`,
  ];
  return [
    `${file}: ${[...facts, alerts.length === 0 && 'no alerts'].filter(Boolean).join('; ')}`,
    ...alerts.map(({ kind, message, until }) => `  ${until ? 'cleared' : '!'} ${kind}: ${message}`),
    ...(subagents ?? []).map(({ name, calls, totalMs, slowestMs }) => {
      return `  ${name}: ${count(calls, 'call')}, ${formatDuration(totalMs)} in all, the slowest ${formatDuration(slowestMs)}`;
    }),
  ];
}
