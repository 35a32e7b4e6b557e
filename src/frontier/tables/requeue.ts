/** Fetches of earlier runs on their way back into the queue. The work comes in steps, so that downloads go on. */

import type { HostRecord } from "../../admission/storage.js";
import type { Previous } from "../../model/fetch.js";
import { DETAIL } from "../../model/result.js";
import { type Database, EACH, sizeColumn } from "../db/database.js";
import type { Hosts } from "./hosts.js";
import type { Results } from "./results.js";
import type { StoredRow } from "./rows.js";

const STEP = 10_000;

export type Enqueue = (host: HostRecord, row: Pick<StoredRow, "id" | "path" | "options">, previous?: Previous) => void;

/** Empties the queue into `requeue`. It must come before the hosts and the queue are opened. */
export function unqueueAll(db: Database): void {
  db.run("INSERT OR IGNORE INTO requeue SELECT value FROM queue, json_each(queue.rows) WHERE open >> key & 1");
  db.run("DELETE FROM queue");
  db.run("UPDATE hosts SET pending = 0, cursor = last, status = 0 WHERE pending > 0");
}

export class Requeue {
  readonly #db: Database;
  readonly #results: Results;

  constructor(db: Database, results: Results) {
    this.#db = db;
    this.#results = results;
  }

  /** Takes the fetch out, and says whether it was here. */
  release(row: number): boolean {
    return this.#db.run("DELETE FROM requeue WHERE row = ?", row) > 0;
  }

  /** Makes failures of earlier runs pending again: those that had a request, or those that had none. */
  *revive(lastingToo: boolean, tried: boolean): Generator<void> {
    const wanted = `error IS NOT NULL AND status != 'invalid' AND error NOT IN ('excluded', 'unlisted') AND (temporary OR ${Number(lastingToo)}) AND (details ->> ${DETAIL.attempts} > 0) = ${Number(tried)}`;
    for (const fetches of this.#earlier(wanted)) {
      this.add(fetches);
      this.#results.forget(fetches);
      yield;
    }
  }

  /** Makes the rows of hosts that are no longer skipped pending again. */
  *include(isSkipped: (host: string) => boolean): Generator<void> {
    for (const fetches of this.#earlier("error IS NOT NULL AND error = 'excluded'")) {
      const from = `SELECT rows.id, name FROM rows CROSS JOIN hosts ON hosts.id = host WHERE rows.id IN ${EACH}`;
      const found = this.#db.select<[number, string]>("id, name", from, JSON.stringify(fetches));
      const included = found.filter(([, host]) => !isSkipped(host)).map(([row]) => row);
      this.add(included);
      this.#results.forget(included);
      yield;
    }
  }

  /** Has each file that was stored up to this sequence number asked for again. Its result stays until there is a better one. */
  *refresh(upTo: number): Generator<void> {
    const previous = `SELECT json_patch('{"whole": true}', json_object('sha256', details ->> ${DETAIL.sha256},
      'etag', details ->> ${DETAIL.etag}, 'lastModified', details ->> ${DETAIL.lastModified}))
      FROM results WHERE row = id`;
    for (const fetches of this.#earlier("status = 'ok'", upTo)) {
      this.add(fetches);
      this.#db.run(`UPDATE rows SET previous = (${previous}) WHERE id IN ${EACH}`, JSON.stringify(fetches));
      yield;
    }
  }

  /** `enqueue` may put a fetch back. */
  *drain(hosts: Hosts, enqueue: Enqueue): Generator<void> {
    const columns = "row, host, path, options, previous";
    const from = `SELECT ${columns}, ${sizeColumn("options")}
      FROM requeue CROSS JOIN rows ON id = row WHERE row > ? ORDER BY row LIMIT ?`;
    type Text = string | null;
    for (let after = 0; ; ) {
      const limit = this.#db.fitting(from, after, STEP);
      const found = this.#db.select<[number, number, Text, Text, Text]>(columns, from, after, limit);
      const last = found.at(-1)?.[0];
      if (last === undefined) return;
      this.#db.run("DELETE FROM requeue WHERE row > ? AND row <= ?", after, last);
      for (const [id, host, path, options, previous] of found)
        enqueue(hosts.get(host), { id, path, options }, previous ? (JSON.parse(previous) as Previous) : undefined);
      after = last;
      yield;
    }
  }

  add(fetches: number[]): void {
    this.#db.run("INSERT OR IGNORE INTO requeue SELECT value FROM json_each(?)", JSON.stringify(fetches));
  }

  *#earlier(condition: string, upTo = this.#results.earlier): Generator<number[]> {
    const from = `SELECT seq, row FROM results CROSS JOIN rows ON id = row
      WHERE seq > ? AND seq <= ? AND ${condition} AND fetch IS NULL ORDER BY seq LIMIT ?`;
    for (let after = 0; ; ) {
      const found = this.#db.select<[number, number]>("seq, row", from, after, upTo, STEP);
      if (found.length === 0) return;
      after = found.at(-1)?.[0] as number;
      yield found.map(([, row]) => row);
    }
  }
}
