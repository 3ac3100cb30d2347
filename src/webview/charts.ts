import uPlot from 'uplot';
import type { ChartGroup, ChartSpec } from './chart-specs';
import { canvasFont, element, setText, themed } from './dom';
import { TIME_STEPS } from './lanes';

const HEIGHT = 130;

/** Small line charts in titled groups. */
export class Charts {
  readonly root = element('div', {});
  private charts: Chart[] = [];
  private layout = '';

  show(groups: ChartGroup[]): void {
    const layout = JSON.stringify(groups.map(({ title, note, charts }) => [title, note, charts.map((c) => c.title)]));
    if (layout === this.layout) {
      groups.flatMap(({ charts }) => charts).forEach((spec, index) => this.charts[index]?.update(spec));
      return;
    }
    this.layout = layout;
    for (const chart of this.charts.splice(0)) chart.dispose();
    const sections = groups.map(({ title, note, charts }) => {
      const made = charts.map((spec) => new Chart(spec));
      this.charts.push(...made);
      const grid = element('div', { className: 'charts' }, ...made.map(({ root }) => root));
      return element(
        'section',
        { ariaLabel: title },
        element('h2', {}, title),
        grid,
        element('p', { className: 'hint' }, note),
      );
    });
    this.root.replaceChildren(...sections);
    this.redraw();
  }

  redraw(): void {
    for (const chart of this.charts) chart.redraw();
  }
}

/** Its caption gives the value that the pointer or the arrow keys are on, or else the peak or the last tick's. */
class Chart {
  readonly root: HTMLElement;
  private readonly readout = element('span', { className: 'hint' });
  private readonly plot: uPlot;
  private index: number | null = null;

  constructor(private spec: ChartSpec) {
    const caption = element('figcaption', {}, element('b', {}, spec.title), ' ', this.readout);
    this.root = element('figure', { tabIndex: 0, onkeydown: (event) => this.step(event) }, caption);
    this.plot = new uPlot(this.options(), [spec.x, spec.y], this.root);
    this.describe(null);
  }

  update(spec: ChartSpec): void {
    this.spec = spec;
    this.plot.setData([spec.x, spec.y]);
    this.describe(this.index);
  }

  redraw(): void {
    this.plot.setSize({ width: this.root.clientWidth, height: HEIGHT });
  }

  dispose(): void {
    this.plot.destroy();
  }

  private options(): uPlot.Options {
    const { axis, steps, color, formatX, formatY } = this.spec;
    const grid = { stroke: () => themed('editorIndentGuide-background1'), width: 1 };
    const look = { stroke: () => themed('descriptionForeground'), font: canvasFont(), grid, ticks: { show: false } };
    const labelX = (x: number) => (axis === 'ticks' ? `${x}` : x === 0 ? '0' : formatX(x));
    const range = (_: uPlot, low: number, high: number): uPlot.Range.MinMax => [
      Math.min(0, low),
      high > 0 ? high * 1.1 : 1,
    ];
    return {
      width: 300,
      height: HEIGHT,
      legend: { show: false },
      cursor: { y: false, drag: { x: false, y: false } },
      scales: { x: { time: false }, y: { range } },
      axes: [
        {
          ...look,
          size: 24,
          incrs: axis === 'time' ? TIME_STEPS : undefined,
          values: (_, xs) => xs.map((x) => (Number.isInteger(x) ? labelX(x) : null)),
        },
        { ...look, size: 58, space: 24, incrs: steps, values: (_, ys) => ys.map(formatY) },
      ],
      series: [{}, { stroke: () => themed(color), width: 1.5, points: { fill: () => themed(color) } }],
      hooks: { drawClear: [(plot) => this.shade(plot)], setCursor: [(plot) => this.describe(plot.cursor.idx ?? null)] },
    };
  }

  private shade(plot: uPlot): void {
    const { ctx, bbox } = plot;
    ctx.save();
    ctx.globalAlpha = 0.25;
    ctx.fillStyle = themed('charts-yellow');
    for (const stretch of this.spec.marked) {
      const [left = 0, right = 0] = stretch.map((x) => plot.valToPos(x, 'x', true));
      ctx.fillRect(left, bbox.top, right - left, bbox.height);
    }
    ctx.restore();
  }

  private describe(index: number | null): void {
    const { x, y, axis, formatX, formatY } = this.spec;
    const peaks = index === null && axis === 'time';
    const at = index ?? (peaks ? y.indexOf(y.reduce((a, b) => Math.max(a ?? 0, b ?? 0))) : y.length - 1);
    const value = y[at];
    this.index = index;
    setText(
      this.readout,
      `${peaks ? 'peak ' : ''}${typeof value === 'number' ? formatY(value) : 'none'} at ${formatX(x[at] ?? 0)}`,
    );
  }

  private step(event: KeyboardEvent): void {
    const { x } = this.spec;
    const last = x.length - 1;
    const from = this.index ?? last;
    const stride = Math.ceil(x.length / 100);
    const to = { ArrowLeft: from - stride, ArrowRight: from + stride, Home: 0, End: last }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    this.readout.ariaLive = 'polite';
    this.plot.setCursor({ left: this.plot.valToPos(x[Math.max(0, Math.min(last, to))] ?? 0, 'x'), top: 0 });
  }
}
