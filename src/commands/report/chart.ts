/** A bar chart as inline SVG. */
import { html, type Markup } from "./markup.js";

export interface Bar {
  /** Its place, from 0. Places without a bar stay empty. */
  at: number;
  /** Stacked from the bottom, each with its CSS class. */
  values: [kind: string, value: number][];
  title: string;
}

const BOX = { width: 460, height: 170, left: 62, top: 8, bottom: 22 };

/** `ends` label the two ends of the horizontal axis. */
export function chart(label: string, bars: Bar[], ends: [string, string], show: (value: number) => string): Markup {
  const { width, height, left, top, bottom } = BOX;
  const totalOf = ({ values }: Bar): number => values.reduce((sum, [, value]) => sum + value, 0);
  const most = Math.max(...bars.map(totalOf), Number.MIN_VALUE);
  const slot = (width - left) / (Math.max(...bars.map(({ at }) => at), 0) + 1);
  const y = (value: number): number => Number((height - bottom - (value / most) * (height - bottom - top)).toFixed(1));
  const grid = [0, most / 2, most].map(
    (value) =>
      html`<line x1="${left}" x2="${width}" y1="${y(value)}" y2="${y(value)}"/><text x="${left - 6}" y="${y(value) + 4}" text-anchor="end">${show(value)}</text>`,
  );
  const shapes = bars.map(({ at, values, title }) => {
    let below = 0;
    const boxes = values
      .filter(([, value]) => value > 0)
      .map(([kind, value]) => {
        below += value;
        const size = (y(below - value) - y(below)).toFixed(1);
        return html`<rect class="${kind}" x="${(left + at * slot).toFixed(1)}" y="${y(below)}" width="${(slot * (slot > 6 ? 0.85 : 1)).toFixed(1)}" height="${size}"/>`;
      });
    return html`<g><title>${title}</title>${boxes}</g>`;
  });
  return html`<figure><figcaption>${label}</figcaption>
<svg viewBox="0 0 ${width} ${height}" role="img" aria-label="${label}">${grid}${shapes}
<text x="${left}" y="${height - 5}">${ends[0]}</text><text x="${width}" y="${height - 5}" text-anchor="end">${ends[1]}</text></svg></figure>`;
}
