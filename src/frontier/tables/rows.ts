/** The table of rows. */

import type { Previous } from "../../model/fetch.js";
import { type Database, sizeColumn, type Value } from "../db/database.js";
import { readFact, writeFact } from "../db/folder.js";

/** As the schema has it. */
export interface StoredRow {
  id: number;
  url: string;
  target: string | null;
  host: number | null;
  path: string | null;
  fetch: number | null;
  key: string | null;
  meta: string | null;
  options: string | null;
}

const COLUMNS = "id, url, target, host, path, fetch, key, meta, options";

const OPTIONAL = ["target", "host", "path", "fetch", "key", "meta", "options"] as const;

/** In the order of the ids. */
const BY_IDS = `SELECT rows.*, ${sizeColumn("url", "target", "rows.key", "meta", "options")}
  FROM json_each(?) AS ids CROSS JOIN rows ON rows.id = ids.value LIMIT ?`;

type Tuple = [
  number,
  string,
  string | null,
  number | null,
  string | null,
  number | null,
  string | null,
  string | null,
  string | null,
];

const LARGE = 8192;

const isLarge = ({ url, key, meta, options }: StoredRow): boolean =>
  url.length + (key?.length ?? 0) + (meta?.length ?? 0) + (options?.length ?? 0) > LARGE;

export class Rows {
  readonly #db: Database;
  /** Rows are numbered from 1 without gaps. */
  count: number;
  /** Whether any row shares another's fetch. */
  anyShared: boolean;
  /** Whether any row may be so large that rows must be measured before many are read at once. */
  anyLarge: boolean;

  constructor(db: Database) {
    this.#db = db;
    this.count = db.value<number>("SELECT max(id) FROM rows") ?? 0;
    this.anyShared = db.value("SELECT 1 FROM rows WHERE fetch IS NOT NULL LIMIT 1") !== undefined;
    if (this.count === 0) writeFact(db, "smallRows", true);
    this.anyLarge = !readFact(db, "smallRows");
  }

  /** Their ids must be the next ones, in order. */
  add(rows: StoredRow[]): void {
    // Each value costs time to bind, and most lists leave most columns empty.
    const columns = OPTIONAL.filter((column) => rows.some((row) => row[column] !== null));
    const tuples = rows.map((row) => {
      const values: Value[] = [row.url];
      for (const column of columns) values.push(row[column]);
      return values;
    });
    this.#db.insert(`INSERT INTO rows (${["url", ...columns]})`, tuples);
    this.anyShared ||= rows.some(({ fetch }) => fetch !== null);
    this.#noteSizes(rows);
  }

  /** As many of them as fit in a page, and always the first. */
  find(ids: number[]): StoredRow[] {
    if (ids.length === 0) return [];
    const json = JSON.stringify(ids);
    const limit = this.anyLarge ? this.#db.fitting(BY_IDS, json, ids.length) : ids.length;
    const tuples = this.#db.select<Tuple>(COLUMNS, BY_IDS, json, limit);
    return tuples.map(([id, url, target, host, path, fetch, key, meta, options]) => ({
      id,
      url,
      target,
      host,
      path,
      fetch,
      key,
      meta,
      options,
    }));
  }

  get(id: number): StoredRow {
    return this.find([id])[0] as StoredRow;
  }

  update(row: StoredRow): void {
    const { id, url, target, host, path, fetch, meta, options } = row;
    this.#noteSizes([row]);
    const sql =
      "UPDATE rows SET url = ?, target = ?, host = ?, path = ?, fetch = ?, meta = ?, options = ? WHERE id = ?";
    this.#db.run(sql, url, target, host, path, fetch, meta, options, id);
  }

  previous(id: number): Previous | undefined {
    const json = this.#db.value<string>("SELECT previous FROM rows WHERE id = ?", id);
    return json ? (JSON.parse(json) as Previous) : undefined;
  }

  setPrevious(id: number, previous: Previous | undefined): void {
    this.#db.run("UPDATE rows SET previous = ? WHERE id = ?", previous ? JSON.stringify(previous) : null, id);
  }

  #noteSizes(rows: StoredRow[]): void {
    if (this.anyLarge || !rows.some(isLarge)) return;
    this.anyLarge = true;
    writeFact(this.#db, "smallRows", false);
  }
}
