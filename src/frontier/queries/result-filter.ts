/** `--where` for `manifest` and `repack`. It sees a result's fields, and its row's columns. */
import { findColumn, listed } from "../../lists/fields.js";
import { UsageError } from "../../model/errors.js";
import { FIELDS, type Result, STATUSES } from "../../model/result.js";
import type { Database } from "../db/database.js";
import { RowFilter } from "../db/row-filter.js";
import { pagesByRow } from "./manifest.js";

/** The name as it is spelled comes first, and a field before a column. `list_` names a column whatever else has its name. */
function locate(name: string, meta: Result["meta"]): [owner: "result" | "meta", key: string] | undefined {
  if (Object.hasOwn(FIELDS, name)) return ["result", name];
  if (meta && Object.hasOwn(meta, name)) return ["meta", name];
  const names = Object.keys(meta ?? {});
  const column = findColumn(names, name) ?? findColumn(names, name.replace(/^list_/i, ""));
  if (column !== undefined) return ["meta", column];
  return Object.hasOwn(FIELDS, name.toLowerCase()) ? ["result", name.toLowerCase()] : undefined;
}

export class ResultFilter {
  readonly #filter: RowFilter;

  constructor(expression: string) {
    this.#filter = new RowFilter(expression);
  }

  /** Reads rows until it has met each column, and yields after each page. A name that no row has is a `UsageError`. */
  *requireColumns(db: Database): Generator<void> {
    let unknown = this.#filter.columns.filter((name) => !locate(name, null));
    let example: Result["meta"] = null;
    for (const page of pagesByRow(db, STATUSES)) {
      unknown = unknown.filter((name) => !page.some(({ meta }) => locate(name, meta)));
      if (unknown.length === 0) return;
      example ??= page[0]?.meta ?? null;
      yield;
    }
    if (unknown.length === 0) return;
    const known = listed([...Object.keys(example ?? {}), ...Object.keys(FIELDS)]);
    throw new UsageError(
      `--where "${unknown[0]}": no row has such a column, only ${known}. If you mean text, put it in 'single quotes'`,
    );
  }

  keep(results: Result[]): Result[] {
    return this.#filter.keep(results, (result) =>
      this.#filter.columns.map((name) => {
        const [owner, key = ""] = locate(name, result.meta) ?? [];
        return owner === "result" ? result[key as keyof Result] : owner && result.meta?.[key];
      }),
    );
  }

  close(): void {
    this.#filter.close();
  }
}
