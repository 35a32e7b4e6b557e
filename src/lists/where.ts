/** What `--where` takes from a list. */
import { UsageError } from "../model/errors.js";
import type { Row } from "../model/row.js";
import { readWhere } from "../values/where.js";
import { findColumn, listed } from "./fields.js";
import type { Context } from "./row.js";

/** Gives a row of this record its `cells`. */
export type AddCells = (row: Row, record?: Record<string, unknown>) => void;

/**
 * For records with the columns `names`. `url` is the row's URL, unless a column has that name. Any other name that is no
 * column is a `UsageError`, or without `names` an empty cell.
 */
export function whereCells(
  names: string[] | undefined,
  { label, options }: Omit<Context, "warn">,
): AddCells | undefined {
  if (options.where === undefined) return undefined;
  const wanted = readWhere(options.where).columns;
  const isUrl = wanted.map((name) => name.toLowerCase() === "url");
  const columnsAmong = (known: string[]): (string | undefined)[] => wanted.map((name) => findColumn(known, name));
  const fixed = names && columnsAmong(names);
  const unknown = wanted.find((_, index) => fixed && fixed[index] === undefined && !isUrl[index]);
  if (names && unknown !== undefined) {
    const lack = names.length > 0 ? `no such column, only ${listed(names)}` : "no columns, so only url can be used";
    throw new UsageError(`--where "${unknown}": ${label} has ${lack}. If you mean text, put it in 'single quotes'`);
  }
  return (row, record = {}) => {
    row.cells = (fixed ?? columnsAmong(Object.keys(record))).map((column, index) => {
      if (column === undefined) return isUrl[index] ? row.url : null;
      return Object.hasOwn(record, column) ? record[column] : null;
    });
  };
}
