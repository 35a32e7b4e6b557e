/** `--where`: SQLite judges a batch of rows in a database of its own, which holds nothing else. */
import { textOf } from "../../lists/fields.js";
import { messageOf, UsageError } from "../../model/errors.js";
import type { Row } from "../../model/row.js";
import { placeIn, readWhere, type Where } from "../../values/where.js";
import { Database } from "./database.js";

/** Every value goes in as text, and a column's affinity makes a number of what is one. */
function cellOf(value: unknown): string | null {
  const text = textOf(value);
  return text.trim() === "" || text === "NaN" ? null : text;
}

const asNumber = (text: string): string =>
  `CASE ${text} COLLATE NOCASE WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE ${text} END`;

export class RowFilter {
  /** As the expression names them. */
  readonly columns: string[];
  readonly #db = new Database(":memory:");
  readonly #insert: string;
  readonly #select: string;

  /** A mistake in the expression is a `UsageError` with its place. */
  constructor(expression: string) {
    const where = readWhere(expression);
    const numbers = [...where.columns.keys()];
    const definitions = numbers.map((number) => `, t${number} TEXT, n${number} NUMERIC AS (${asNumber(`t${number}`)})`);
    this.columns = where.columns;
    this.#db.exec(`CREATE TABLE row (place INTEGER PRIMARY KEY ${definitions.join("")})`);
    this.#insert = `INSERT INTO row (${numbers.length > 0 ? numbers.map((number) => `t${number}`) : "place"})`;
    this.#select = selectBy(where.tokens);
    this.#check(expression, where);
  }

  /** `valuesOf` gives an item's value for each of the `columns`. */
  keep<Item>(items: Item[], valuesOf: (item: Item) => unknown[]): Item[] {
    try {
      // In an empty table, SQLite numbers the rows from 1.
      this.#db.insert(
        this.#insert,
        items.map((item) => (this.columns.length > 0 ? valuesOf(item).map(cellOf) : [null])),
      );
      return this.#db.select<[number]>("place", this.#select).map(([place]) => items[place - 1] as Item);
    } catch (error) {
      throw new UsageError(`--where cannot be worked out for a row: ${messageOf(error)}`);
    } finally {
      this.#db.run("DELETE FROM row");
    }
  }

  /** A line that could not be read has no cells. It stays, as an invalid row. */
  keepRows(rows: Row[]): Row[] {
    const judged = rows.filter(({ cells }) => cells);
    const kept = this.keep(judged, ({ cells }) => cells as unknown[]);
    if (judged.length === rows.length) return kept;
    const passed = new Set(kept);
    return rows.filter((row) => !row.cells || passed.has(row));
  }

  close(): void {
    this.#db.close();
  }

  /** SQLite does not say where a mistake is, so this finds the first token with which it sees one. */
  #check(expression: string, { tokens }: Where): void {
    const mistakeIn = (count: number): string | undefined => {
      try {
        return void this.#db.all(selectBy(tokens.slice(0, count)));
      } catch (error) {
        return messageOf(error);
      }
    };
    const mistake = mistakeIn(tokens.length);
    if (!mistake) return;
    const wrong = tokens.find((_, index) => mistakeIn(index + 1) === mistake && !mistake.includes("incomplete"));
    const cause = /syntax|incomplete/.test(mistake) ? "" : `: ${mistake}`;
    const hint = `Put text in 'single quotes', and a column's name with spaces in "double quotes"`;
    throw new UsageError(`--where has a mistake ${placeIn(expression, wrong?.at ?? Infinity)}${cause}. ${hint}`);
  }
}

/** The expression comes last, so that one that is cut short is only incomplete. */
const selectBy = (tokens: Where["tokens"]): string =>
  `SELECT place FROM row WHERE ${tokens.map(({ sql }) => sql).join(" ")}`;
