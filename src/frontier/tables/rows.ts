/** The table of rows. */

import type { Previous } from "../../model/fetch.js";
import type { Value } from "../db/database.js";
import { type Database, sizeColumn } from "../db/database.js";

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

export class Rows {
  readonly #db: Database;
  /** Rows are numbered from 1 without gaps. */
  count: number;
  /** Whether any row shares another's fetch. */
  anyShared: boolean;

  constructor(db: Database) {
    this.#db = db;
    this.count = db.value<number>("SELECT max(id) FROM rows") ?? 0;
    this.anyShared = db.value("SELECT 1 FROM rows WHERE fetch IS NOT NULL LIMIT 1") !== undefined;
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
  }

  /** As many of them as fit in a page, and always the first. */
  find(ids: number[]): StoredRow[] {
    if (ids.length === 0) return [];
    const json = JSON.stringify(ids);
    const tuples = this.#db.select<Tuple>(COLUMNS, BY_IDS, json, this.#db.fitting(BY_IDS, json, ids.length));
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

  update({ id, url, target, host, path, fetch, meta, options }: StoredRow): void {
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
}
