// The report's page: the verdict, then the pictures, then the tables that `show` prints too.
import type { ReportedRun } from '../core/present/report';
import { reportSections } from '../core/present/report-sections';
import type { FromPage, ToPage } from '../editor/report/messages';
import { chartsOf } from './chart-specs';
import { Charts } from './charts';
import { element, setText } from './dom';
import { Heading } from './heading';
import { Tables } from './tables';
import { Timeline } from './timeline';

declare function acquireVsCodeApi(): { postMessage(message: FromPage): void; setState(id: string): void };

const editor = acquireVsCodeApi();
const main = document.querySelector('main');
const failure = element('p', { className: 'failure', role: 'alert' });
const heading = new Heading((action) => editor.postMessage(action));
const timeline = new Timeline();
const charts = new Charts();
const tables = new Tables();

main?.append(heading.root, failure, timeline.root, charts.root, tables.root);
editor.setState(decodeURIComponent(main?.dataset.run ?? ''));

// The first report is sent unasked. A page that loads again, as when its tab moves to another window, has missed it.
const reminder = setTimeout(() => editor.postMessage('resend'), 1000);

window.addEventListener('message', ({ data }: MessageEvent<ToPage>) => {
  clearTimeout(reminder);
  setText(failure, data.type === 'failure' ? data.message : '');
  if (data.type !== 'report') return;
  const run = JSON.parse(new TextDecoder().decode(data.json)) as ReportedRun;
  heading.show(run, data.hasTerminal);
  timeline.show(run);
  charts.show(chartsOf(run));
  tables.show(reportSections(run, Date.now()));
  performance.mark('shown');
  editor.postMessage({ name: run.name });
});

// A canvas does not follow the theme or the width by itself. The editor keeps the theme in the root's style.
function redraw(): void {
  timeline.draw();
  charts.redraw();
}
new MutationObserver(redraw).observe(document.documentElement, { attributeFilter: ['style'] });
new ResizeObserver(() => requestAnimationFrame(redraw)).observe(failure);
