/** The table of hosts, behind a cache. A record from here is good until the next `save`, unless its host is resident. */
import { type Database, EACH } from "../db/database.js";

/** The numbers are in the schema's indexes. */
export const State = { idle: 0, ready: 1, resident: 2, sleeping: 3, parked: 4 } as const;

/** A host with this many of its rows waiting elsewhere, as hops do, starts no new one: signed targets expire. */
export const MOST_AWAY = 8;

export interface HostRecord {
  id: number;
  name: string;
  rows: number;
  /** Its fetches in the queue. */
  pending: number;
  /** Its last ticket, and the last that was handed out in this run. */
  last: number;
  cursor: number;
  /** Jobs for this host that are set aside and could go now. */
  waiting: number;
  /** Its own rows that wait elsewhere. */
  away: number;
  state: number;
  /** When a sleeping host wakes; for others, the negative of their time left. */
  rank: number;
  address: string | null;
}

type Tuple = [number, string, number, number, number, number, number, number, number, number, string | null];

const CHANGING = ["rows", "pending", "last", "cursor", "waiting", "away", "state", "rank", "address"];
const COLUMNS = `id, name, ${CHANGING.join()}`;
const ON_CONFLICT = `ON CONFLICT (id) DO UPDATE SET ${CHANGING.map((name) => `${name} = excluded.${name}`).join()}`;

/** Records kept after a save, beside the resident ones. Most rows of a list belong to few hosts. */
const CACHED = 12_000;

export function hasWork(host: HostRecord): boolean {
  return host.waiting > 0 || (host.last > host.cursor && host.away < MOST_AWAY);
}

export class Hosts {
  /** Resident hosts whose record has changed. Whoever supplies them empties it. */
  readonly stirred = new Set<HostRecord>();
  /** Some host may be in the state `ready`, or will be at the next save. */
  mayBeReady = true;
  readonly #db: Database;
  readonly #timePerRow: (name: string) => number;
  readonly #byId = new Map<number, HostRecord>();
  readonly #byName = new Map<string, HostRecord>();
  readonly #changed = new Set<HostRecord>();
  count: number;

  constructor(db: Database, timePerRow: (name: string) => number) {
    this.#db = db;
    this.#timePerRow = timePerRow;
    this.count = db.value<number>("SELECT max(id) FROM hosts") ?? 0;
  }

  get unsaved(): boolean {
    return this.#changed.size > 0;
  }

  /** Puts every host back to the start of its queue. Returns those that were resident when the last run died. */
  restart(): number[] {
    const interrupted = this.#db.all<[number]>("SELECT id FROM hosts WHERE state = 2").flat();
    this.#db.run(`UPDATE hosts SET state = pending > 0, cursor = iif(pending > 0, 0, last), waiting = 0, away = 0, rank = -abs(iif(state = 3, pending, rank))
      WHERE state > 1 OR waiting > 0 OR away > 0 OR (pending > 0 AND (cursor > 0 OR state = 0))`);
    return interrupted;
  }

  /** Makes `named` quick for these, and makes records for the new ones. */
  prefetch(names: string[]): void {
    const missing = [...new Set(names.filter((name) => name && !this.#byName.has(name)))];
    if (missing.length === 0) return;
    this.#load(`SELECT * FROM hosts WHERE name IN ${EACH}`, JSON.stringify(missing));
    for (const name of missing) {
      // A copy, since a slice would keep its whole URL alive.
      const tuple: Tuple = [this.count + 1, Buffer.from(name).toString(), 0, 0, 0, 0, 0, 0, State.idle, 0, null];
      if (!this.#byName.has(name)) this.count = this.change(this.#keep(tuple)).id;
    }
  }

  named(name: string): HostRecord {
    if (!this.#byName.has(name)) this.prefetch([name]);
    return this.#byName.get(name) as HostRecord;
  }

  get(id: number): HostRecord {
    return this.#byId.get(id) ?? (this.#load("SELECT * FROM hosts WHERE id = ?", id)[0] as HostRecord);
  }

  /** To be called for each record that is changed. */
  change(host: HostRecord): HostRecord {
    this.#changed.add(host);
    if (host.state === State.resident) this.stirred.add(host);
    else this.mayBeReady = true;
    return host;
  }

  /** The ready hosts with the most time left. */
  ready(limit: number): HostRecord[] {
    this.save();
    return this.#load("SELECT * FROM hosts WHERE state = 1 ORDER BY rank LIMIT ?", limit);
  }

  /** Makes the sleepers ready whose time has come, and returns when the next one's does. */
  wake(now: number): number {
    this.save();
    for (const host of this.#load("SELECT * FROM hosts WHERE state = 3 AND rank <= ?", now))
      this.change(host).state = State.ready;
    return this.#db.value<number>("SELECT min(rank) FROM hosts WHERE state = 3 AND rank > ?", now) ?? Infinity;
  }

  /** Makes ready up to `limit` hosts that are parked on the address, and returns them. */
  unpark(address: string, limit: number): HostRecord[] {
    this.save();
    const hosts = this.#load(
      "SELECT * FROM hosts WHERE state = 4 AND address = ? ORDER BY rank LIMIT ?",
      address,
      limit,
    );
    for (const host of hosts) this.change(host).state = State.ready;
    return hosts;
  }

  save(): void {
    const tuples = [...this.#changed].map((host): Tuple => {
      if (host.state === State.idle || host.state === State.ready)
        host.state = hasWork(host) ? State.ready : State.idle;
      if (host.state !== State.sleeping) host.rank = -(host.pending + host.waiting) * this.#timePerRow(host.name);
      const { id, name, rows, pending, last, cursor, waiting, away, state, rank, address } = host;
      return [id, name, rows, pending, last, cursor, waiting, away, state, rank, address];
    });
    this.#db.insert("INSERT INTO hosts", tuples, ON_CONFLICT);
    this.#changed.clear();
    if (this.#byId.size < 2 * CACHED) return;
    for (const host of this.#byId.values()) {
      if (host.state !== State.resident && this.#byId.size > CACHED)
        this.#byId.delete(host.id) && this.#byName.delete(host.name);
    }
  }

  #load(from: string, ...values: (string | number)[]): HostRecord[] {
    return this.#db
      .select<Tuple>(COLUMNS, from, ...values)
      .map((tuple) => this.#byId.get(tuple[0]) ?? this.#keep(tuple));
  }

  #keep([id, name, rows, pending, last, cursor, waiting, away, state, rank, address]: Tuple): HostRecord {
    const host = { id, name, rows, pending, last, cursor, waiting, away, state, rank, address };
    this.#byId.set(id, host);
    this.#byName.set(name, host);
    return host;
  }
}
