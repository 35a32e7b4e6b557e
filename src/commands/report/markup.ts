/** Markup in which every value is text, unless it is itself markup. */
export class Markup {
  constructor(readonly text: string) {}
}

type Part = Markup | string | number | Part[];

function render(part: Part): string {
  if (Array.isArray(part)) return part.map(render).join("");
  if (part instanceof Markup) return part.text;
  return String(part)
    .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`)
    .replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
}

export function html(literals: TemplateStringsArray, ...parts: Part[]): Markup {
  return new Markup(literals.map((literal, index) => literal + render(parts[index] ?? "")).join(""));
}

/** The columns whose index is in `texts` are text, and the rest numbers. */
export function table(heads: string[], rows: Part[][], texts = [0]): Markup {
  const kind = (column: number): string => (texts.includes(column) ? "text" : "number");
  const head = heads.map((name, column) => html`<th class="${kind(column)}">${name}</th>`);
  const body = rows.map(
    (row) => html`<tr>${row.map((cell, column) => html`<td class="${kind(column)}">${cell}</td>`)}</tr>\n`,
  );
  return html`<div class="wide"><table><thead><tr>${head}</tr></thead>\n<tbody>${body}</tbody></table></div>`;
}
