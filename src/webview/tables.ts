import type { Section } from '../core/present/report-sections';
import { element, setChildren } from './dom';

const ISO_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z/;
const localTime = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

/** The report's sections. One that has not changed is kept, so that a live report can be read and copied from. */
export class Tables {
  readonly root = element('div', {});
  private shown = new Map<string, HTMLElement>();

  show(sections: Section[]): void {
    this.shown = new Map(
      sections.map((section) => {
        const key = JSON.stringify(section);
        return [key, this.shown.get(key) ?? layOut(section)];
      }),
    );
    setChildren(this.root, [...this.shown.values()]);
  }
}

function layOut({ title, header, rows }: Section): HTMLElement {
  const head = header?.map((text) => element('th', { scope: 'col' }, text));
  const body = rows.map((row) => {
    const cells = row.map((text, column) =>
      column === 0 && !header && row.length > 1
        ? element('th', { scope: 'row' }, text)
        : element('td', {}, inLocalTime(text)),
    );
    return element('tr', {}, ...cells);
  });
  const table = element('table', {}, element('tbody', {}, ...body));
  if (head) table.prepend(element('thead', {}, element('tr', {}, ...head)));
  return element(
    'section',
    { ariaLabel: title },
    element('h2', {}, title),
    element('div', { className: 'scrolls' }, table),
  );
}

function inLocalTime(text: string): string {
  return text.replace(ISO_TIME, (iso) => (Number.isNaN(Date.parse(iso)) ? iso : localTime.format(Date.parse(iso))));
}
