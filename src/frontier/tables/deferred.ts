/** Fetches of this run that wait outside their queue, on disk, so that any number of them can. */
import type { DeferredStorage, Wait } from "../../admission/storage.js";
import type { Fetch } from "../../model/fetch.js";
import { type Database, EACH, sizeColumn } from "../db/database.js";

const NEXT = `SELECT id, fetch, ${sizeColumn("fetch")} FROM deferred
  WHERE host = ? AND wait IN ('hop', 'turn') AND due IS NULL ORDER BY wait, id LIMIT ?`;

export class Deferred implements DeferredStorage {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
    // They are still in the queue, and start again from their own URLs.
    db.run("DELETE FROM deferred");
  }

  put(fetch: Fetch, host: number, wait: Wait): void {
    const [kind, due] = typeof wait === "object" ? ["time", wait.until] : [wait, null];
    this.#db.run("INSERT INTO deferred VALUES (NULL, ?, ?, ?, ?)", host, kind, due, JSON.stringify(fetch));
  }

  take(host: number, limit: number): Fetch[] {
    const found = this.#db.select<[number, string]>("id, fetch", NEXT, host, this.#db.fitting(NEXT, host, limit));
    this.#db.run(`DELETE FROM deferred WHERE id IN ${EACH}`, JSON.stringify(found.map(([id]) => id)));
    return found.map(([, json]) => JSON.parse(json) as Fetch);
  }

  releaseDue(now: number): { hosts: number[]; next: number } {
    const hosts = this.#db.select<[number]>("host", "SELECT host FROM deferred WHERE due <= ?", now).flat();
    this.#db.run("UPDATE deferred SET wait = 'turn', due = NULL WHERE due <= ?", now);
    return { hosts, next: this.#db.value<number>("SELECT min(due) FROM deferred WHERE due IS NOT NULL") ?? Infinity };
  }

  releaseBlocked(host: number): number {
    return this.#db.run("UPDATE deferred SET wait = 'turn' WHERE host = ? AND wait = 'robots' AND due IS NULL", host);
  }
}
