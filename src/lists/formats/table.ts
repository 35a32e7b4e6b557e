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

export function openTable(lines: AsyncIterable<LineBatch>, shape: TableShape, context: Context): Opened {
  const { delimiter, header, width, sample } = shape;
  const names = namesOf(header?.cells ?? Array<string>(width).fill(""));
  const titles = header?.cells.map((cell) => cell.trim());
  const fieldsOf = ({ cells }: TableRecord): Fields => {
    const fields: Fields = {};
    cells.forEach((cell, index) => {
      // Spreadsheets leave empty columns at the edges.
      if (cell === "" && (titles ? !titles[index] : index >= width)) return;
      setField(fields, names[index] ?? String(index + 1), cell);
    });
    return fields;
  };
  const columns = new Columns(names, sample.map(fieldsOf), context);
  const column = names.indexOf(columns.url);
  const step = Math.ceil(BATCH_TEXT / (names.join().length + 1));

  const rowsOf = (records: TableRecord[]): Row[] => {
    const rows: Row[] = [];
    for (const record of records) {
      const { cells, line } = record;
      if (line < shape.start || isBlank(record) || isCommentOrHeader(cells, column, header, titles)) continue;
      // What follows a URL in the last column belongs to it: it has a delimiter and no quotes.
      if (header && column === width - 1 && cells.slice(width).some(Boolean))
        cells.push(cells.splice(column).join(delimiter));
      columns.addRows(fieldsOf(record), line, rows);
    }
    return rows;
  };
  function* inSteps(records: TableRecord[]): Generator<Row[]> {
    for (let start = 0; start < records.length; start += step) yield rowsOf(records.slice(start, start + step));
  }
  async function* batches(): AsyncGenerator<Row[]> {
    const reader = new RecordReader(shape, context.label);
    for await (const batch of lines) yield* inSteps(reader.read(batch));
    yield* inSteps(reader.end());
  }
  const description = `table (${DELIMITERS[delimiter] ?? delimiter}, ${header ? "with" : "no"} header), ${columns.description}`;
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
