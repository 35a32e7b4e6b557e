/** What `--name` takes from a list. */
import { UsageError } from "../model/errors.js";
import type { Row } from "../model/row.js";
import { givenPath } from "../naming/names.js";
import { BUILT_IN, fieldsOf, isBuiltIn, withRow, withType } from "../naming/template.js";
import { findColumn, listed, textOf } from "./fields.js";
import type { Context } from "./row.js";

type Cells = (field: string) => string | undefined;

/** The column for each field of the template that means one. A field that means nothing is a `UsageError`. */
export function templateColumns(names: string[], { label, options }: Omit<Context, "warn">): Map<string, string> {
  const columns = new Map<string, string>();
  for (const field of fieldsOf(options.name ?? "")) {
    const column = isBuiltIn(field) ? names.find((name) => name === field) : findColumn(names, field);
    if (column !== undefined) columns.set(field, column);
    else if (!isBuiltIn(field)) {
      const lack = names.length > 0 ? `no such column, only ${listed(names)}` : "no columns";
      const others = BUILT_IN.map((name) => `{${name}}`).join(", ");
      throw new UsageError(`--name {${field}}: ${label} has ${lack}. Every row has ${others}`);
    }
  }
  return columns;
}

/** A record's values for the fields that `templateColumns` found. */
export function cellsIn(record: Record<string, unknown>, columns: Map<string, string>): Cells {
  return (field) => {
    const column = columns.get(field);
    if (column === undefined) return undefined;
    return Object.hasOwn(record, column) ? textOf(record[column]) : "";
  };
}

/** The values of an entry that has only its own columns. One that it lacks is empty. */
export function cellsOf(record: Record<string, unknown> = {}): Cells {
  return (field) => {
    if (isBuiltIn(field) && !Object.hasOwn(record, field)) return undefined;
    const column = findColumn(Object.keys(record), field);
    return column === undefined ? "" : textOf(record[column]);
  };
}

/** The first name among the rows, with stand-ins for what is not known yet. */
export function exampleOfName(rows: Row[]): string | undefined {
  const options = rows.find((row) => row.options?.name)?.options;
  return options?.name && givenPath(options.blanks ? withType(withRow(options.name, 1), "EXT") : options.name);
}
