/** What `verify` reads and changes. */

import { DETAIL } from "../../model/result.js";
import { type Database, EACH } from "../db/database.js";
import { unqueueAll } from "../tables/requeue.js";
import { Results } from "../tables/results.js";

export interface StoredFile {
  row: number;
  /** Null in an archive. */
  path: string | null;
  archive: number | null;
  position: number | null;
  bytes: number;
  sha256: string;
  /** Of its content in the archive, where that is not the file as it is. */
  length: number | null;
}

const STORED = "FROM results CROSS JOIN rows ON id = row WHERE status = 'ok' AND fetch IS NULL";

export class Verifier {
  readonly #db: Database;
  readonly #results: Results;
  #unqueued = false;

  constructor(db: Database) {
    this.#db = db;
    this.#results = new Results(db, { anyShared: true });
  }

  totals(): { files: number; bytes: number } {
    const [[files, bytes]] = this.#db.all(`SELECT count(*), total(bytes) ${STORED}`) as [[number, number]];
    return { files, bytes };
  }

  /** In the order of their results. That is mostly how they were written, and the quickest to read them in. */
  *files(): Generator<StoredFile> {
    const columns = "seq, row, path, archive, position, bytes, sha256, length";
    type Tuple = [number, number, string | null, number | null, number | null, number, string, number | null];
    const from = `SELECT seq, row, path, archive, position, bytes, details ->> ${DETAIL.sha256} AS sha256,
      details ->> ${DETAIL.length} AS length ${STORED} AND seq > ? ORDER BY seq LIMIT ?`;
    for (const [, row, path, archive, position, bytes, sha256, length] of this.#db.pages<Tuple>(columns, from)) {
      yield { row, path, archive, position, bytes, sha256, length };
    }
  }

  /** Those of these fetches whose rows have a checksum. */
  withChecksum(fetches: number[]): Set<number> {
    const from = `SELECT id FROM rows WHERE id IN ${EACH} AND options ->> 'checksum' IS NOT NULL`;
    return new Set(this.#db.select<[number]>("id", from, JSON.stringify(fetches)).flat());
  }

  /** Makes the row pending. Its next fetch may replace a file with the hash `found`. */
  reopen(row: number, found: string | null): void {
    // A refresh that was stopped has `ok` rows in the queue, and no row may be queued twice.
    if (!this.#unqueued) unqueueAll(this.#db);
    this.#unqueued = true;
    this.#results.forget([row]);
    this.#db.run("INSERT OR IGNORE INTO requeue VALUES (?)", row);
    this.#db.run(
      "UPDATE rows SET previous = ? WHERE id = ?",
      found && JSON.stringify({ sha256: found, isDamaged: true }),
      row,
    );
  }
}
