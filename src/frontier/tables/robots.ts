/** What this run knows of each origin's robots.txt, behind a cache. */

import QuickLRU from "quick-lru";
import type { RobotsEntry, RobotsStorage } from "../../robots/policy.js";
import type { Database } from "../db/database.js";

/** Entries that are kept in memory: many of the usual size, and a few large ones. */
const CACHED = { usual: 2048, large: 4, largeFrom: 4096 };

export class RobotsTable implements RobotsStorage {
  readonly #db: Database;
  readonly #usual = new QuickLRU<string, RobotsEntry>({ maxSize: CACHED.usual });
  readonly #large = new QuickLRU<string, RobotsEntry>({ maxSize: CACHED.large });

  constructor(db: Database) {
    this.#db = db;
    db.run("DELETE FROM robots");
  }

  get(origin: string): RobotsEntry | undefined {
    const cached = this.#usual.get(origin) ?? this.#large.get(origin);
    if (cached) return cached;
    const json = this.#db.value<string>("SELECT json FROM robots WHERE origin = ?", origin);
    if (!json) return undefined;
    const entry = JSON.parse(json) as RobotsEntry;
    (json.length < CACHED.largeFrom ? this.#usual : this.#large).set(origin, entry);
    return entry;
  }

  put(origin: string, entry: RobotsEntry): void {
    this.#db.run("REPLACE INTO robots VALUES (NULL, ?, ?)", origin, JSON.stringify(entry));
    for (const cache of [this.#usual, this.#large]) cache.delete(origin);
  }
}
