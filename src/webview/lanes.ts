// The timeline's picture: a lane for each kind of span, painted on a canvas, since a long run has tens of thousands.
import { DAY, formatDuration, HOUR, MINUTE, SECOND } from '../core/model/duration';
import { type Span, SPAN_KINDS } from '../core/model/timeline';
import { SPAN_TITLES } from '../core/present/wording';
import { canvasFont, themed } from './dom';

export interface Lane {
  kind: Span['kind'];
  /** In order of their start. */
  spans: Span[];
}

export interface Picture {
  lanes: Lane[];
  /** When the run started, from which the axis counts. */
  origin: number;
  from: number;
  to: number;
  selected: Span | undefined;
}

export const GUTTER = 100;
export const LANE_HEIGHT = 22;
const AXIS_HEIGHT = 20;
const BAR_HEIGHT = 16;
const COLUMN = 2;

export const TIME_STEPS = [
  ...[1, 10, 100, 500],
  ...[SECOND, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((n) => n * unit)),
  ...[1, 2, 3, 6, 12].map((n) => n * HOUR),
  ...[1, 2, 7, 30, 365].map((n) => n * DAY),
];

const COLORS: Record<Span['kind'], string> = {
  model: 'charts-blue',
  retry: 'charts-yellow',
  tool: 'charts-green',
  subagent: 'charts-purple',
  'needs-you': 'charts-yellow',
  alert: 'charts-red',
  deferral: 'descriptionForeground',
  reset: 'charts-red',
  'tool-timeout': 'charts-red',
  sleep: 'descriptionForeground',
};

export function lanesOf(timeline: Span[]): Lane[] {
  const lanes = SPAN_KINDS.map((kind) => ({ kind, spans: timeline.filter((span) => span.kind === kind) }));
  return lanes.filter(({ spans }) => spans.length > 0);
}

export function paint(canvas: HTMLCanvasElement, picture: Picture): void {
  const { lanes, from, to, selected } = picture;
  const width = canvas.clientWidth;
  const height = lanes.length * LANE_HEIGHT + AXIS_HEIGHT;
  canvas.style.height = `${height}px`;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext('2d');
  if (!pen || width <= GUTTER) return;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = canvasFont();
  pen.textBaseline = 'middle';
  const xOf = (time: number) => GUTTER + Math.max(0, Math.min(1, (time - from) / (to - from))) * (width - GUTTER - 2);
  const inView = ({ start, end }: Span) => end >= from && start <= to;

  paintAxis(pen, picture, xOf, height);
  lanes.forEach(({ kind, spans }, lane) => {
    const top = lane * LANE_HEIGHT + (LANE_HEIGHT - BAR_HEIGHT) / 2;
    const visible = spans.filter(inView);
    pen.fillStyle = themed('foreground');
    pen.fillText(SPAN_TITLES[kind], 4, top + BAR_HEIGHT / 2, GUTTER - 8);
    const isWide = ({ start, end }: Span) => xOf(end) - xOf(start) >= 2 * COLUMN;
    pen.fillStyle = themed(COLORS[kind]);
    paintColumns(
      pen,
      visible.filter((span) => !isWide(span)),
      xOf,
      top,
    );
    paintBars(pen, visible.filter(isWide), xOf, top);
    pen.fillStyle = themed('charts-red');
    for (const { start, end } of visible.filter(({ error }) => error)) {
      pen.fillRect(xOf(start), top + BAR_HEIGHT, Math.max(1, xOf(end) - xOf(start) - 1), 3);
    }
    if (selected?.kind !== kind || !inView(selected)) return;
    pen.strokeStyle = themed('foreground');
    pen.lineWidth = 2;
    const left = xOf(selected.start);
    pen.strokeRect(left - 1, top - 1, Math.max(2, xOf(selected.end) - left) + 2, BAR_HEIGHT + 2);
  });
}

type Pen = CanvasRenderingContext2D;

function paintAxis(pen: Pen, { origin, from, to }: Picture, xOf: (time: number) => number, height: number): void {
  const width = xOf(to) - xOf(from);
  const step = TIME_STEPS.find((ms) => (ms / (to - from)) * width >= 70) ?? to - from;
  const [line, text] = [themed('editorIndentGuide-background1'), themed('descriptionForeground')];
  for (let age = Math.max(0, Math.ceil((from - origin) / step)) * step; origin + age <= to; age += step) {
    const x = Math.round(xOf(origin + age));
    const label = age === 0 ? '0' : formatAge(age, step);
    pen.fillStyle = line;
    pen.fillRect(x, 0, 1, height - AXIS_HEIGHT + 4);
    pen.fillStyle = text;
    const half = pen.measureText(label).width / 2;
    if (x + half <= xOf(to) + 2) pen.fillText(label, x - half, height - AXIS_HEIGHT / 2 + 2);
  }
}

/** Two units are too few to tell marks apart when zoomed in on a late part of a long run. */
function formatAge(age: number, step: number): string {
  const unit = [DAY, HOUR, MINUTE].find((ms) => age >= ms && step < ms / 60);
  if (!unit || age % unit === 0) return formatDuration(age);
  return `${formatDuration(age - (age % unit))} ${formatDuration(age % unit)}`;
}

/** Spans too short to see one by one, as columns that are as tall as the share of the time that they fill. */
function paintColumns(pen: Pen, spans: Span[], xOf: (time: number) => number, top: number): void {
  const filled = new Map<number, number>();
  for (const { start, end } of spans) {
    const column = Math.floor(xOf(start) / COLUMN);
    const share = end > start ? (xOf(end) - xOf(start)) / COLUMN : 1;
    filled.set(column, (filled.get(column) ?? 0) + share);
  }
  for (const [column, share] of filled) {
    const height = BAR_HEIGHT * Math.min(1, 0.25 + 0.75 * share);
    pen.fillRect(column * COLUMN, top + BAR_HEIGHT - height, COLUMN, height);
  }
}

function paintBars(pen: Pen, spans: Span[], xOf: (time: number) => number, top: number): void {
  const [color, ink] = [pen.fillStyle, themed('editor-background')];
  for (const { start, end, name } of spans) {
    const left = Math.round(xOf(start));
    const width = Math.round(xOf(end)) - left - 1;
    const label = name.split(': ')[0] ?? '';
    pen.fillRect(left, top, width, BAR_HEIGHT);
    if (width < 24 || pen.measureText(label).width > width - 8) continue;
    pen.fillStyle = ink;
    pen.fillText(label, left + 4, top + BAR_HEIGHT / 2);
    pen.fillStyle = color;
  }
}
