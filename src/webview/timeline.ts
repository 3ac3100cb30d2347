import { formatDuration } from '../core/model/duration';
import type { ReportedRun } from '../core/present/report';
import type { Span } from '../core/model/timeline';
import { SPAN_TITLES } from '../core/present/wording';
import { element, setText } from './dom';
import { GUTTER, type Lane, LANE_HEIGHT, lanesOf, paint } from './lanes';

interface Range {
  from: number;
  to: number;
}

const HELP = 'Arrow keys select, + and − or Ctrl+scroll zoom, dragging pans. Failures are underlined.';
const NARROWEST = 200;

/** The timeline's selection and zoom, by keyboard and pointer. The selected span is read out under it. */
export class Timeline {
  private readonly canvas = element('canvas', { tabIndex: 0, role: 'application', ariaLabel: `Timeline. ${HELP}` });
  private readonly readout = element('p', { id: 'span', role: 'status' });
  readonly root = element('section', { ariaLabel: 'Timeline', hidden: true });
  private lanes: Lane[] = [];
  private whole: Range = { from: 0, to: 1 };
  /** Null while all of the run is in view, however long it grows. */
  private zoomed: Range | null = null;
  private selected: Span | undefined;

  constructor() {
    const button = (text: string, ariaLabel: string, factor: number) =>
      element('button', { ariaLabel, title: ariaLabel, onclick: () => this.zoom(factor) }, text);
    const zoom = [button('+', 'Zoom in', 0.5), button('−', 'Zoom out', 2), button('All', 'Show all', Infinity)];
    const bar = element('div', { className: 'actions' }, element('h2', {}, 'Timeline'), ...zoom);
    this.root.append(bar, this.canvas, this.readout, element('p', { className: 'hint' }, HELP));
    this.canvas.onkeydown = (event) => this.press(event);
    this.canvas.onpointermove = this.canvas.onpointerdown = (event) => this.point(event);
    this.canvas.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(Math.exp(event.deltaY / 200), this.timeAt(event.offsetX));
    };
  }

  show({ startedAt, end, loop, report: { timeline } }: ReportedRun): void {
    const from = Date.parse(startedAt);
    const last = timeline.reduce((latest, span) => Math.max(latest, span.end), end ? Date.parse(end.at) : from);
    const { kind, start } = this.selected ?? {};
    this.whole = { from: Math.min(from, timeline[0]?.start ?? from), to: Math.max(last, from + NARROWEST) };
    this.lanes = lanesOf(timeline);
    // A trace has no times, so a loop by itself is told in ticks.
    this.root.hidden = timeline.length === 0 || loop !== null;
    this.select(timeline.find((span) => span.kind === kind && span.start === start));
  }

  draw(): void {
    paint(this.canvas, { lanes: this.lanes, origin: this.whole.from, ...this.range, selected: this.selected });
  }

  private get range(): Range {
    return this.zoomed ?? this.whole;
  }

  private get msPerPixel(): number {
    return (this.range.to - this.range.from) / (this.canvas.clientWidth - GUTTER);
  }

  private timeAt(x: number): number {
    return this.range.from + Math.max(0, x - GUTTER) * this.msPerPixel;
  }

  private select(span: Span | undefined): void {
    this.selected = span;
    setText(this.readout, span ? describeSpan(span, this.whole.from) : '');
    this.draw();
  }

  private look(from: number, length: number): void {
    const { whole } = this;
    const start = Math.max(whole.from, Math.min(from, whole.to - length));
    this.zoomed = length < whole.to - whole.from ? { from: start, to: start + length } : null;
    this.draw();
  }

  private zoom(factor: number, around = this.selected?.start): void {
    const { from, to } = this.range;
    const anchor = around !== undefined && around >= from && around <= to ? around : (from + to) / 2;
    const length = Math.max(NARROWEST, (to - from) * factor);
    this.look(anchor - ((anchor - from) / (to - from)) * length, length);
  }

  private point({ buttons, movementX, offsetX, offsetY }: PointerEvent): void {
    const { from, to } = this.range;
    if (buttons === 1 && movementX) {
      this.look(from - movementX * this.msPerPixel, to - from);
      return;
    }
    const span = nearest(this.lanes[Math.floor(offsetY / LANE_HEIGHT)], this.timeAt(offsetX));
    if (span && span !== this.selected) this.select(span);
  }

  private press(event: KeyboardEvent): void {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const factor = { '+': 0.5, '=': 0.5, '-': 2, '0': Infinity }[event.key];
    const span = this.spanFor(event.key);
    if (!factor && !span) return;
    event.preventDefault();
    if (factor) this.zoom(factor);
    if (!span) return;
    const { from, to } = this.range;
    if (span.end < from || span.start > to) this.look(span.start - (to - from) / 2, to - from);
    this.select(span);
  }

  private spanFor(key: string): Span | undefined {
    const { lanes, selected } = this;
    const lane = Math.max(
      0,
      lanes.findIndex(({ kind }) => kind === selected?.kind),
    );
    const spans = lanes[lane]?.spans ?? [];
    const along = (by: number) => (selected ? (spans[spans.indexOf(selected) + by] ?? selected) : spans[0]);
    const across = (by: number) => (selected ? (nearest(lanes[lane + by], selected.start) ?? selected) : spans[0]);
    const moves: Record<string, () => Span | undefined> = {
      ArrowLeft: () => along(-1),
      ArrowRight: () => along(1),
      ArrowUp: () => across(-1),
      ArrowDown: () => across(1),
      Home: () => spans[0],
      End: () => spans.at(-1),
    };
    return moves[key]?.();
  }
}

/** Of spans that overlap at that time, the one that started last. */
function nearest(lane: Lane | undefined, time: number): Span | undefined {
  const distance = ({ start, end }: Span) => Math.max(0, start - time, time - end);
  return lane?.spans.reduce((best, span) => (distance(span) <= distance(best) ? span : best));
}

function describeSpan({ kind, name, start, end, error }: Span, origin: number): string {
  return [
    SPAN_TITLES[kind],
    name,
    `at ${formatDuration(start - origin)} (${new Date(start).toLocaleTimeString()})`,
    end > start && `for ${formatDuration(end - start)}`,
    error && 'failed',
  ]
    .filter(Boolean)
    .join(' · ');
}
