/** The shard sweep, and its chart for the docs. */
import { writeFileSync } from "node:fs";
import { inWords } from "../src/cli/bench.js";
import { html, type Markup } from "../src/commands/report/markup.js";
import { bench, type Measurement } from "../src/index.js";

const CHANNELS = [1, 2, 4, 8, 16];

const SERIES = [
  { group: "classic", colour: "#d1495b", label: "classic: 1 lane, N·K threads" },
  { group: "sweep", colour: "#2b7bba", label: "default: 64 lanes, a thread a core" },
];

const PANEL = { width: 380, left: 50, right: 20, top: 56, bottom: 236 };

function panel(index: number, title: string, results: Measurement[], pick: (result: Measurement) => number): Markup {
  const { width, left, right, top, bottom } = PANEL;
  const step = 10 ** Math.floor(Math.log10(Math.max(...results.map(pick))));
  const most = Math.ceil(Math.max(...results.map(pick)) / step) * step;
  const x = (channels: number): number =>
    left + (CHANNELS.indexOf(channels) * (width - left - right)) / (CHANNELS.length - 1);
  const y = (value: number): number => Math.round(bottom - (value / most) * (bottom - top));
  const grid = [0, most / 2, most].map(
    (value) =>
      html`<path d="M${left} ${y(value)}H${width - right}" stroke="#dde2e8"/><text x="${left - 8}" y="${y(value) + 4}" text-anchor="end">${value}</text>`,
  );
  const ticks = CHANNELS.map(
    (channels) => html`<text x="${x(channels)}" y="${bottom + 18}" text-anchor="middle">${channels}</text>`,
  );
  const lines = SERIES.map(({ group, colour }) => {
    const points = results
      .filter((result) => result.group === group)
      .map((result) => [x(result.channels), y(pick(result))] as const);
    return html`<polyline points="${points.join(" ")}" fill="none" stroke="${colour}" stroke-width="2"/>${points.map(([cx, cy]) => html`<circle cx="${cx}" cy="${cy}" r="3" fill="${colour}"/>`)}`;
  });
  return html`<g transform="translate(${index * width})"><text x="${left}" y="${top - 12}" font-weight="bold">${title}</text>${grid}${ticks}${lines}
<text x="${(width + left - right) / 2}" y="${bottom + 36}" text-anchor="middle">channels (N), with K = 4</text></g>\n`;
}

export async function sweep(): Promise<string[]> {
  const found = await bench({ channels: CHANNELS });
  const results = found.results.filter(({ group }) => group !== "channels");
  const legend = SERIES.map(
    ({ colour, label }, index) => html`<text x="${PANEL.left + index * 230}" y="18" fill="${colour}">● ${label}</text>`,
  );
  const chart = html`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 284" font-family="sans-serif" font-size="12" fill="#1c2430">
<title>Speed and memory by the number of channels</title><rect width="760" height="284" fill="#fff"/>${legend}
${panel(0, "URLs a second", results, (result) => result.urls_per_second)}${panel(1, "Peak memory, MB", results, (result) => result.peak_mb)}</svg>\n`;
  writeFileSync(new URL("../../docs/sweep.svg", import.meta.url), chart.text);
  return [...inWords(found), "The chart is in docs/sweep.svg"];
}
