/** The frame of the report. It has no script, and its policy forbids any request. */
import { html, Markup } from "./markup.js";

const STYLE = new Markup(`
:root { color-scheme: light dark; --ink: #1c2430; --faint: #5d6877; --line: #dde2e8; --paper: #fff; --ok: #2b7bba; --bad: #d1495b; }
@media (prefers-color-scheme: dark) { :root { --ink: #e4e8ee; --faint: #9aa5b3; --line: #343c47; --paper: #161a20; --ok: #5aa7e0; --bad: #ef7686; } }
body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper); max-width: 980px; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.5rem; margin: 0; overflow-wrap: anywhere; } h2 { font-size: 1.1rem; margin: 1.8rem 0 .4rem; }
p, figcaption, dt, th { color: var(--faint); } p { margin: .3rem 0 .6rem; }
dl { display: flex; flex-wrap: wrap; gap: .6rem 2.2rem; margin: 1rem 0; } dt { font-size: .85rem; } dd { margin: 0; font-size: 1.35rem; font-weight: 600; }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(300px, 1fr)); gap: 1.5rem; } figure { margin: 0; }
svg text { font-size: 11px; fill: var(--faint); } svg line { stroke: var(--line); } .ok { fill: var(--ok); } .bad { fill: var(--bad); }
.gallery { display: grid; grid-template-columns: repeat(auto-fill, minmax(148px, 1fr)); gap: .8rem; font-size: .8rem; overflow-wrap: anywhere; }
.gallery img { display: block; width: 100%; aspect-ratio: 1; object-fit: scale-down; border: 1px solid var(--line); }
.wide { overflow-x: auto; } table { border-collapse: collapse; width: 100%; font-size: .9rem; }
th, td { padding: .25rem .6rem; border-bottom: 1px solid var(--line); vertical-align: top; } th { font-weight: 500; }
.text { text-align: left; overflow-wrap: anywhere; min-width: 7rem; } .number { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap; }
`);

export function page(title: string, body: Markup[]): string {
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,"><title>${title}</title><style>${STYLE}</style></head>
<body><h1>${title}</h1>
${body}
</body></html>
`.text;
}

export function figures(values: [label: string, value: string][]): Markup {
  return html`<dl>${values.map(([label, value]) => html`<div><dt>${label}</dt><dd>${value}</dd></div>`)}</dl>`;
}
