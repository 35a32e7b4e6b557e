/** CSV, TSV and their kin. */

import type { Row } from "../../model/row.js";
import { Columns, type Fields, setField } from "../columns.js";
import { asText } from "../decoding.js";
import { unwrapped } from "../entries.js";
import type { LineBatch } from "../lines.js";
import type { Context, Opened } from "../row.js";
import { Likeness, likeness } from "../urls.js";
import type { TableShape } from "./dialect.js";
import { headerName, isBlank } from "./header.js";
import { RecordReader, type TableRecord } from "./records.js";

const DELIMITERS: Record<string, string> = {
  "\t": "tabs",
  ",": "commas",
  ";": "semicolons",
  "|": "bars",
  " ": "spaces",
  "": "one column",
};

/** Every row repeats the columns' names. A batch holds about this much of them. */
const BATCH_TEXT = 4 << 20;

/** From records to rows. */
export class Table {
  /** Their places among the cells. */
  readonly urlColumns: number[];
  readonly #shape: TableShape;
  readonly #names: string[];
  readonly #titles: string[] | undefined;
  readonly #columns: Columns;

  constructor(shape: TableShape, context: Context) {
    const { header, width, sample } = shape;
    this.#shape = shape;
    this.#names = namesOf(header?.cells ?? Array<string>(width).fill(""));
    this.#titles = header?.cells.map((cell) => cell.trim());
    this.#columns = new Columns(
      this.#names,
      sample.map((record) => this.#fieldsOf(record)),
      context,
    );
    this.urlColumns = this.#columns.urls.map((name) => this.#names.indexOf(name));
  }

  get description(): string {
    return this.#columns.description;
  }

  *rowsOf(records: TableRecord[]): Generator<Row[]> {
    const step = Math.ceil(BATCH_TEXT / (this.#names.join().length + 1));
    for (let start = 0; start < records.length; start += step) {
      const rows: Row[] = [];
      for (const record of records.slice(start, start + step)) this.#addRows(record, rows);
      yield rows;
    }
  }

  #addRows(record: TableRecord, rows: Row[]): void {
    const { cells, line } = record;
    const { start, header, width, delimiter } = this.#shape;
    const column = this.urlColumns[0] as number;
    if (line < start || isBlank(record) || isCommentOrHeader(cells, column, header, this.#titles)) return;
    // What follows a URL in the last column belongs to it: it has a delimiter and no quotes.
    if (header && column === width - 1 && cells.slice(width).some(Boolean))
      cells.push(cells.splice(column).join(delimiter));
    this.#columns.addRows(this.#fieldsOf(record), line, rows);
  }

  #fieldsOf({ cells }: TableRecord): Fields {
    const fields: Fields = {};
    cells.forEach((cell, index) => {
      // Spreadsheets leave empty columns at the edges.
      if (cell === "" && (this.#titles ? !this.#titles[index] : index >= this.#shape.width)) return;
      setField(fields, this.#names[index] ?? String(index + 1), cell);
    });
    return fields;
  }
}

export function openTable(lines: AsyncIterable<LineBatch>, shape: TableShape, context: Context): Opened {
  const { delimiter, header } = shape;
  const table = new Table(shape, context);
  async function* batches(): AsyncGenerator<Row[]> {
    const reader = new RecordReader(shape, context.label);
    for await (const batch of lines) yield* table.rowsOf(reader.read(batch));
    yield* table.rowsOf(reader.end());
  }
  const description = `table (${DELIMITERS[delimiter] ?? delimiter}, ${header ? "with" : "no"} header), ${table.description}`;
  return { description, batches: batches(), hasColumns: true };
}

/** A comment, or the header once more where files were joined. */
function isCommentOrHeader(cells: string[], column: number, header?: TableRecord, titles?: string[]): boolean {
  const hasUrl = (cell: string): boolean => likeness(unwrapped(cell)) === Likeness.absolute;
  const lacksOwnUrl = (): boolean => likeness(unwrapped(cells[column] ?? "")) === Likeness.none;
  // With several URL columns, a record may have its only URL in another.
  if (cells[0]?.startsWith("#") && lacksOwnUrl() && !(cells.length === titles?.length && cells.some(hasUrl)))
    return true;
  return cells[column] === header?.cells[column] && cells.every((cell, index) => cell.trim() === titles?.[index]);
}

/** A column without a name of its own goes by its number. */
function namesOf(cells: string[]): string[] {
  const names = new Set<string>();
  for (const [index, cell] of cells.entries()) {
    let name = asText(headerName(cell, index)) || String(index + 1);
    while (names.has(name)) name += `_${index + 1}`;
    names.add(name);
  }
  return [...names];
}
