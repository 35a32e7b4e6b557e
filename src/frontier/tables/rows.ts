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
  #forgotten: number;
  /** The rows that the present batch has added or looked at. */
  readonly #batch = new Map<number, StoredRow | undefined>();
  /** The highest number that a row has had. None is given twice. */
  count: number;
  /** Whether any row shares another's fetch. */
  anyShared: boolean;
  /** Whether any row may be so large that rows must be measured before many are read at once. */
  anyLarge: boolean;

  constructor(db: Database) {
    this.#db = db;
    const forgotten = readFact(db, "forgotten");
    this.#forgotten = forgotten?.rows ?? 0;
    this.count = Math.max(db.value<number>("SELECT max(id) FROM rows") ?? 0, forgotten?.lastRow ?? 0);
    this.anyShared = db.value("SELECT 1 FROM rows WHERE fetch IS NOT NULL LIMIT 1") !== undefined;
    if (this.count === 0) writeFact(db, "smallRows", true);
    this.anyLarge = !readFact(db, "smallRows");
  }

  /** Loads rows for `peek`, until the batch ends. */
  prefetch(ids: number[]): void {
    for (const row of this.find(ids)) if (!this.#batch.has(row.id)) this.#batch.set(row.id, row);
  }

  /** Undefined for a row that is forgotten. The same object is given until the batch ends. */
  peek(id: number): StoredRow | undefined {
    if (!this.#batch.has(id)) this.#batch.set(id, this.find([id])[0]);
    return this.#batch.get(id);
  }

  /** Gives the row the next number. It must be passed to `add` before the batch ends. */
  number(row: StoredRow): void {
    row.id = ++this.count;
    this.#batch.set(row.id, row);
  }

  endBatch(): void {
    this.#batch.clear();
  }

  /** Whether a claim has no owner, or one that is forgotten. */
  isFree(owner: number | undefined): boolean {
    return owner === undefined || (owner > 0 && this.#forgotten > 0 && !this.peek(owner));
  }

  /** In the order of their numbers. */
  add(rows: StoredRow[]): void {
    // Each value costs time to bind, and most lists leave most columns empty.
    const used = OPTIONAL.filter((column) => rows.some((row) => row[column] !== null));
    const columns = this.#forgotten > 0 ? (["id", ...used] as const) : used;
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
    this.#noteSizes([row]);
    const changing = ["url", ...OPTIONAL] as const;
    const sql = `UPDATE rows SET ${changing.map((column) => `${column} = ?`)} WHERE id = ?`;
    this.#db.run(sql, ...changing.map((column) => row[column]), row.id);
    this.anyShared ||= row.fetch !== null;
  }

  forget(id: number): void {
    this.#db.run("DELETE FROM rows WHERE id = ?", id);
    this.#batch.set(id, undefined);
    writeFact(this.#db, "forgotten", { rows: ++this.#forgotten, lastRow: this.count });
  }

  /** The rows that share this one's fetch. */
  sharers(id: number): number[] {
    return this.anyShared ? this.#db.select<[number]>("id", "SELECT id FROM rows WHERE fetch = ?", id).flat() : [];
  }

  /** The numbers of the rows up to this one, some at a time. */
  *numbers(upTo: number, atOnce: number): Generator<number[]> {
    const from = "SELECT id FROM rows WHERE id > ? AND id <= ? ORDER BY id LIMIT ?";
    for (let after = 0; ; ) {
      const ids = this.#db.select<[number]>("id", from, after, upTo, atOnce).flat();
      if (ids.length === 0) return;
      after = ids.at(-1) as number;
      yield ids;
    }
  }

  /** The URL and the name from the list of each row in a range. */
  urlsAndNames(after: number, upTo: number): [url: string, name: string | null][] {
    const from =
      "SELECT coalesce(target, url) AS url, options ->> 'name' AS name FROM rows WHERE id > ? AND id <= ? AND host NOT NULL";
    return this.#db.select("url, name", from, after, upTo);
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
