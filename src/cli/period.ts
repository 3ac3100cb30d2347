// `history --since`. The build keeps it apart, since reading the index takes a schema compiler that nothing else in cli.js needs.
import { formatDuration } from '../core/model/duration';
import { count } from '../core/model/text';
import { spentTokens, totalTokens } from '../core/model/tokens';
import { readSummaries } from '../store/history';

export { parseSince } from '../core/model/since';

export function describeTotals(ids: string[]): string {
  const summaries = readSummaries(ids, false);
  const took = summaries.reduce((sum, { startedAt, endedAt }) => sum + endedAt - startedAt, 0);
  return `In all: ${count(summaries.length, 'run')}, ${formatDuration(took)}, ${count(spentTokens(totalTokens(summaries)), 'token')}.`;
}
