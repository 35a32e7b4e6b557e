/**
 * Lines to the cells of a table. csv-parse reads the quoted cells. This file only tells where a record ends, so that
 * one stray quote costs one row and does not swallow those after it.
 */
import { createRequire } from "node:module";
import type * as Csv from "csv-parse/sync";
import { type LineBatch, MAX_RECORD, tooLong, withoutNote } from "../lines.js";
import { endsInExtension, Likeness, likeness } from "../urls.js";

export interface Dialect {
  /** Empty for a table of one column. A space stands for any run of white space. */
  delimiter: string;
  /** Whether a quote at the start of a cell opens a quoted one. Else it is text. */
  quoting: boolean;
}

export interface TableRecord {
  line: number;
  cells: string[];
}

interface Line {
  number: number;
  text: string;
  end: string;
  /** It lay inside a quote that was given up. One that it opens would end no better, so it is not followed. */
  isWholeRecord?: boolean;
}

/** A quote that is still open after this many lines was not meant as one. */
const MOST_LINES_IN_A_CELL = 100_000;

let library: typeof Csv | undefined;

/** Whether the line ends inside a quoted cell, or has a closing quote in the middle of a cell. */
function scan(text: string, delimiter: string, startsQuoted: boolean): "closed" | "open" | "broken" {
  for (let at = 0, quoted = startsQuoted; ; quoted = false) {
    if (quoted || text[at] === '"') {
      at = text.indexOf('"', quoted ? at : at + 1);
      while (at >= 0 && text[at + 1] === '"') at = text.indexOf('"', at + 2);
      if (at < 0) return "open";
      if (++at < text.length && text[at] !== delimiter) return "broken";
    } else at = text.indexOf(delimiter, at);
    if (at < 0 || at++ >= text.length) return "closed";
  }
}

/** The cells of a line that spaces part. The first keeps a comment's mark, a URL's own spaces, and further URLs. */
function wordsOf(line: string): string[] {
  const words = withoutNote(line).trim().split(/\s+/);
  const [first = ""] = words;
  let last = /^#+$/.test(first) ? 1 : 0;
  if (likeness(first) > Likeness.none) {
    const lastUrl = words.findLastIndex((word) => likeness(word) === Likeness.absolute);
    last = Math.max(last, lastUrl, words.findIndex(endsInExtension));
  }
  return [words.slice(0, last + 1).join(" "), ...words.slice(last + 1)];
}

export class RecordReader {
  readonly #dialect: Dialect;
  readonly #label: string;
  /** The lines of a record that is still open. */
  #open: Line[] = [];
  #openLength = 0;
  #records: TableRecord[] = [];
  #quoted: { record: TableRecord; text: string }[] = [];

  constructor(dialect: Dialect, label: string) {
    this.#dialect = dialect;
    this.#label = label;
  }

  read({ first, lines, ends }: LineBatch): TableRecord[] {
    for (const [index, text] of lines.entries())
      this.#take([{ number: first + index, text, end: ends?.[index] ?? "\n" }]);
    return this.#flush();
  }

  end(): TableRecord[] {
    while (this.#open.length > 0) this.#take(this.#giveUpQuote());
    return this.#flush();
  }

  /** `stack` has the next line last. */
  #take(stack: Line[]): void {
    const { delimiter, quoting } = this.#dialect;
    for (let line = stack.pop(); line; line = stack.pop()) {
      const isInside = this.#open.length > 0;
      if (!isInside && !(quoting && delimiter && line.text.includes('"'))) {
        this.#addPlain(line);
        continue;
      }
      const state = scan(line.text, delimiter, isInside);
      this.#open.push(line);
      this.#openLength += line.text.length + 1;
      if (this.#openLength > MAX_RECORD) throw tooLong(this.#label, this.#open[0]?.number as number, "record");
      if (state === "closed") this.#addQuoted();
      else if (state === "broken" || line.isWholeRecord || this.#open.length > MOST_LINES_IN_A_CELL)
        for (const again of this.#giveUpQuote()) stack.push(again);
    }
  }

  #addPlain({ number, text }: Line): void {
    const { delimiter } = this.#dialect;
    const cells = delimiter === " " ? wordsOf(text) : delimiter ? text.split(delimiter) : [withoutNote(text)];
    this.#records.push({ line: number, cells });
  }

  #addQuoted(): void {
    const lines = this.#close();
    const record = { line: lines[0]?.number as number, cells: [] };
    const text = lines.map((line, index) => (index < lines.length - 1 ? line.text + line.end : line.text)).join("");
    this.#records.push(record);
    this.#quoted.push({ record, text });
  }

  /** The first open line becomes a record of its own. Returns the others, to be read again. */
  #giveUpQuote(): Line[] {
    const [first, ...rest] = this.#close() as [Line, ...Line[]];
    try {
      this.#records.push({ line: first.number, cells: this.#parse(first.text)[0] as string[] });
    } catch {
      this.#addPlain(first);
    }
    for (const line of rest.slice(0, -1)) line.isWholeRecord = true;
    return rest.reverse();
  }

  #close(): Line[] {
    this.#openLength = 0;
    return this.#open.splice(0);
  }

  #parse(text: string): string[][] {
    library ??= createRequire(import.meta.url)("csv-parse/sync") as typeof Csv;
    const { delimiter } = this.#dialect;
    return library.parse(text, { delimiter, record_delimiter: "\n", relax_quotes: true, relax_column_count: true });
  }

  #flush(): TableRecord[] {
    const quoted = this.#quoted.splice(0);
    const parsed = quoted.length > 0 ? this.#parse(quoted.map(({ text }) => `${text}\n`).join("")) : [];
    for (const [index, { record }] of quoted.entries()) record.cells = parsed[index] as string[];
    return this.#records.splice(0);
  }
}
