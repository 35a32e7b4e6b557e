/** The table of rows. */
import type { Previous } from "../../pool/messages.js";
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
  wishes: string | null;
}

const COLUMNS = "id, url, target, host, path, fetch, key, meta, wishes";

/** In the order of the ids. */
const BY_IDS = `SELECT rows.*, ${sizeColumn("url", "target", "rows.key", "meta", "wishes")}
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

  add(rows: StoredRow[]): void {
    const tuples = rows.map((row) => [
      row.id,
      row.url,
      row.target,
      row.host,
      row.path,
      row.fetch,
      row.key,
      row.meta,
      row.wishes,
    ]);
    this.#db.insert(`INSERT INTO rows (${COLUMNS})`, tuples);
    this.anyShared ||= rows.some(({ fetch }) => fetch !== null);
  }

  /** As many of them as fit in a page, and always the first. */
  find(ids: number[]): StoredRow[] {
    if (ids.length === 0) return [];
    const json = JSON.stringify(ids);
    const tuples = this.#db.select<Tuple>(COLUMNS, BY_IDS, json, this.#db.fitting(BY_IDS, json, ids.length));
    return tuples.map(([id, url, target, host, path, fetch, key, meta, wishes]) => ({
      id,
      url,
      target,
      host,
      path,
      fetch,
      key,
      meta,
      wishes,
    }));
  }

  get(id: number): StoredRow {
    return this.find([id])[0] as StoredRow;
  }

  update({ id, url, target, host, path, meta, wishes }: StoredRow): void {
    const sql = "UPDATE rows SET url = ?, target = ?, host = ?, path = ?, meta = ?, wishes = ? WHERE id = ?";
    this.#db.run(sql, url, target, host, path, meta, wishes, id);
  }

  previous(id: number): Previous | undefined {
    const json = this.#db.value<string>("SELECT previous FROM rows WHERE id = ?", id);
    return json ? (JSON.parse(json) as Previous) : undefined;
  }

  setPrevious(id: number, previous: Previous | undefined): void {
    this.#db.run("UPDATE rows SET previous = ? WHERE id = ?", previous ? JSON.stringify(previous) : null, id);
  }
}
