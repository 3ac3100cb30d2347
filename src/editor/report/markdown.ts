import type { ReportedRun } from '../../core/present/report';
import { reportSections, type Section } from '../../core/present/report-sections';
import { asMarkdown } from '../escape';

export function reportAsMarkdown(run: ReportedRun, now: number): string {
  const sections = reportSections(run, now).flatMap((section) => [`## ${asMarkdown(section.title)}`, layOut(section)]);
  return `${[`# ${asMarkdown(run.name)}`, `Verdict: ${asMarkdown(run.report.verdict)}`, ...sections].join('\n\n')}\n`;
}

function layOut({ header, rows }: Section): string {
  const cells = rows.map((row) => row.map(asMarkdown));
  if (!header) return cells.map((row) => `- ${row.join(': ')}`).join('\n');
  return [header, header.map(() => '---'), ...cells].map((row) => `| ${row.join(' | ')} |`).join('\n');
}
