/** The table of hosts, behind a cache. */
import { type HostRecord, HostStatus, type HostStorage } from "../../admission/storage.js";
import { type Database, EACH, type Value } from "../db/database.js";

type Tuple = [number, string, number, number, number, number, number, number, number, number, string | null];

const CHANGING = ["rows", "pending", "last", "cursor", "waiting", "away", "status", "rank", "address"];
const COLUMNS = `id, name, ${CHANGING.join()}`;
const ON_CONFLICT = `ON CONFLICT (id) DO UPDATE SET ${CHANGING.map((name) => `${name} = excluded.${name}`).join()}`;

/** Records kept after a commit, beside the active ones. Most rows of a list belong to few hosts. */
const CACHED = 12_000;

export class Hosts implements HostStorage {
  readonly #db: Database;
  readonly #byId = new Map<number, HostRecord>();
  readonly #byName = new Map<string, HostRecord>();
  readonly #changed = new Set<HostRecord>();
  count: number;

  constructor(db: Database) {
    this.#db = db;
    this.count = db.value<number>("SELECT max(id) FROM hosts") ?? 0;
    // Every host goes back to the start of its queue.
    db.run(`UPDATE hosts SET status = pending > 0, cursor = iif(pending > 0, 0, last), waiting = 0, away = 0,
        rank = -abs(iif(status = 3, pending, rank))
      WHERE status > 1 OR waiting > 0 OR away > 0 OR (pending > 0 AND (cursor > 0 OR status = 0))`);
  }

  get unsaved(): boolean {
    return this.#changed.size > 0;
  }

  /** Makes `named` quick for these, and makes records for the new ones. The caller must `put` those. */
  prefetch(names: string[]): void {
    const missing = [...new Set(names.filter((name) => !this.#byName.has(name)))];
    if (missing.length === 0) return;
    this.#load(`SELECT * FROM hosts WHERE name IN ${EACH}`, JSON.stringify(missing));
    for (const name of missing) {
      // A copy, since a slice would keep its whole URL alive.
      if (!this.#byName.has(name))
        this.#keep([++this.count, Buffer.from(name).toString(), 0, 0, 0, 0, 0, 0, 0, 0, null]);
    }
  }

  named(name: string): HostRecord {
    const cached = this.#byName.get(name);
    if (cached) return cached;
    this.prefetch([name]);
    const host = this.#byName.get(name) as HostRecord;
    this.put(host);
    return host;
  }

  get(id: number): HostRecord {
    return this.#byId.get(id) ?? (this.#load("SELECT * FROM hosts WHERE id = ?", id)[0] as HostRecord);
  }

  put(host: HostRecord): void {
    this.#changed.add(host);
  }

  makeIdleReady(): void {
    this.save();
    this.#db.run("UPDATE hosts SET status = 1 WHERE status = 0 AND pending > 0");
    for (const host of this.#byId.values())
      if (host.status === HostStatus.idle && host.pending > 0) host.status = HostStatus.ready;
  }

  ready(limit: number): HostRecord[] {
    this.save();
    return this.#load("SELECT * FROM hosts WHERE status = 1 ORDER BY rank LIMIT ?", limit);
  }

  parked(address: string, limit: number): HostRecord[] {
    this.save();
    return this.#load("SELECT * FROM hosts WHERE status = 4 AND address = ? ORDER BY rank LIMIT ?", address, limit);
  }

  sleeping(until: number): { hosts: HostRecord[]; next: number } {
    this.save();
    const next = this.#db.value<number>("SELECT min(rank) FROM hosts WHERE status = 3 AND rank > ?", until) ?? Infinity;
    return { hosts: this.#load("SELECT * FROM hosts WHERE status = 3 AND rank <= ? ORDER BY rank", until), next };
  }

  save(): void {
    const tuples = [...this.#changed].map(
      ({ id, name, rows, pending, last, cursor, waiting, elsewhere, status, rank, address }): Tuple => [
        id,
        name,
        rows,
        pending,
        last,
        cursor,
        waiting,
        elsewhere,
        status,
        rank,
        address,
      ],
    );
    this.#db.insert("INSERT INTO hosts", tuples, ON_CONFLICT);
    this.#changed.clear();
  }

  /** To be called after a commit, when nobody holds the record of a host that is not active. */
  trimCache(): void {
    if (this.#byId.size < 2 * CACHED) return;
    for (const host of this.#byId.values()) {
      if (this.#byId.size <= CACHED) return;
      if (host.status !== HostStatus.active && this.#byId.delete(host.id)) this.#byName.delete(host.name);
    }
  }

  #load(from: string, ...values: Value[]): HostRecord[] {
    return this.#db
      .select<Tuple>(COLUMNS, from, ...values)
      .map((tuple) => this.#byId.get(tuple[0]) ?? this.#keep(tuple));
  }

  #keep([id, name, rows, pending, last, cursor, waiting, elsewhere, status, rank, address]: Tuple): HostRecord {
    const host = { id, name, rows, pending, last, cursor, waiting, elsewhere, status, rank, address };
    this.#byId.set(id, host);
    this.#byName.set(name, host);
    return host;
  }
}
