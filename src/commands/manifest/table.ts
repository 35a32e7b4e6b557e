/** A manifest as columns and records: with the list's own columns in `meta`, or flat. */
import { setField } from "../../lists/columns.js";
import { UsageError } from "../../model/errors.js";
import { FIELDS, type Result } from "../../model/result.js";
import { showCount } from "../../runtime/units.js";
import { distinctNames } from "../../store/archives/sample.js";
import { columnsOf, resultColumns, type Schema, spellingIn, typeOf, widen, widened } from "../../store/column-types.js";

export type Fields = Record<string, unknown>;

export interface Table {
  columns: Schema;
  pages: AsyncIterable<object[]>;
}

/** A spreadsheet has room for 16,384. */
const MOST_COLUMNS = 16_000;

const TAKEN = new Set(Object.keys(FIELDS));

export const nestedTable = (pages: AsyncIterable<Result[]>): Table => ({ columns: resultColumns(), pages });

function ownColumns(meta: Result["meta"]): Fields {
  const values = Object.values(meta ?? {});
  return Object.fromEntries(distinctNames(Object.keys(meta ?? {}), TAKEN).map((name, index) => [name, values[index]]));
}

/** It reads the results twice, first for their columns. */
export async function flatTable(read: () => AsyncIterable<Result[]>): Promise<Table> {
  const own: Schema = new Map();
  for await (const page of read()) {
    for (const { meta } of page) {
      widen(own, columnsOf(ownColumns(meta)));
      if (own.size > MOST_COLUMNS)
        throw new UsageError(
          `the rows have over ${showCount(MOST_COLUMNS)} columns: use CSV or JSON Lines, without --flat`,
        );
    }
  }
  const flatten = ({ meta, ...result }: Result): Fields => {
    const record: Fields = Object.fromEntries(Array.from(own.keys(), (name) => [name, null]));
    for (const [given, value] of Object.entries(ownColumns(meta))) {
      const name = spellingIn(own, given);
      const type = own.get(name);
      // A run may have brought another column or type since the first reading.
      if (type && widened(type, typeOf(value)) === type) setField(record, name, value);
    }
    return Object.assign(record, result);
  };
  async function* pages(): AsyncGenerator<Fields[]> {
    for await (const page of read()) yield page.map(flatten);
  }
  return { columns: new Map([...own, ...resultColumns()].filter(([name]) => name !== "meta")), pages: pages() };
}
