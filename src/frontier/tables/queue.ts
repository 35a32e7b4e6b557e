/**
 * Each host's fetches, in order. Handing one out only moves the host's cursor, so a kill has nothing to undo. A fetch
 * enters with the commit of its row, so no file is ever made for a row that a kill could lose.
 */

import type { HostRecord, QueueStorage } from "../../admission/storage.js";
import type { Fetch, Previous } from "../../model/fetch.js";
import type { RowOptions } from "../../model/row.js";
import { type Database, EACH, sizeColumn, type Value } from "../db/database.js";
import type { Rows } from "./rows.js";

/** Fetches in one entry. */
const ENTRY = 32;

const eraOf = (ticket: number): number => Math.floor(ticket / 2 ** 24);

type Text = string | null;
type Tuple = [
  ticket: number,
  id: number,
  url: string,
  path: Text,
  options: Text,
  previous: Text,
  meta: Text,
  listed: Text,
];

const NAMES = "ticket, id, url, path, options, previous, meta, listed";

const selectFetch = (ticket: string, withRow: boolean): string =>
  `SELECT ${ticket} AS ticket, rows.id, coalesce(target, url) AS url, rows.path, options, previous,
    ${withRow ? "meta, iif(target IS NULL, NULL, url)" : "NULL AS meta, NULL"} AS listed, ${sizeColumn("options", "meta")}`;

export class Queue implements QueueStorage {
  /** Fetches without a result, and how many of them have yet to be saved. */
  size: number;
  unsaved = 0;
  readonly #db: Database;
  readonly #rows: Pick<Rows, "anyLarge">;
  readonly #withRow: boolean;
  readonly #take: string;
  #tickets: number;
  readonly #added = new Map<HostRecord, number[]>();
  /** By an entry's ticket: its host, and the bits of the fetches that have left it. */
  readonly #removed = new Map<number, [host: number, bits: number]>();

  /** With `withRow`, fetches have what a handler or an archive needs of their rows. */
  constructor(db: Database, rows: Pick<Rows, "anyLarge">, withRow: boolean) {
    const [totals] = db.all<[number, number]>("SELECT coalesce(sum(pending), 0), coalesce(max(last), 0) FROM hosts");
    const [size, last] = totals as [number, number];
    this.size = size;
    this.#tickets = last - (last % ENTRY);
    this.#db = db;
    this.#rows = rows;
    this.#withRow = withRow;
    this.#take = `${selectFetch("queue.ticket + each.key", withRow)}
      FROM queue CROSS JOIN json_each(queue.rows) AS each CROSS JOIN rows ON rows.id = each.value
      WHERE era IN (SELECT value FROM json_each(?1)) AND queue.host = ?2 AND queue.ticket > ?3 - ${ENTRY}
        AND queue.ticket + each.key > ?3 AND open >> each.key & 1
      ORDER BY era, queue.ticket LIMIT ?4`;
  }

  add(host: HostRecord, row: number): void {
    const rows = this.#added.get(host);
    if (rows) rows.push(row);
    else this.#added.set(host, [row]);
    this.size++;
    this.unsaved++;
  }

  take(host: HostRecord, limit: number): Fetch[] {
    const first = eraOf(host.cursor);
    const eras = Array.from({ length: eraOf(host.last) - first + 1 }, (_, index) => first + index);
    const values = [JSON.stringify(eras), host.id, host.cursor];
    const fitting = this.#rows.anyLarge ? this.#db.fitting(this.#take, ...values, limit) : limit;
    const tuples = this.#db.select<Tuple>(NAMES, this.#take, ...values, fitting);
    host.cursor = tuples.at(-1)?.[0] ?? host.last;
    return tuples.map((tuple) => toFetch(host.id, tuple));
  }

  /** The fetch as it was first taken. */
  get({ id, sourceHost, ticket }: Pick<Fetch, "id" | "sourceHost" | "ticket">): Fetch {
    const from = `${selectFetch("?", this.#withRow)} FROM rows WHERE id = ?`;
    return toFetch(sourceHost, this.#db.select<Tuple>(NAMES, from, ticket, id)[0] as Tuple);
  }

  /** The tickets of these fetches of one host, where they are in the queue. */
  find(host: HostRecord, rows: number[]): Map<number, number> {
    const eras = JSON.stringify(Array.from({ length: eraOf(host.last) + 1 }, (_, era) => era));
    const from = `SELECT each.value AS row, ticket + each.key AS ticket FROM queue CROSS JOIN json_each(queue.rows) AS each
      WHERE era IN ${EACH} AND host = ? AND each.value IN ${EACH} AND open >> each.key & 1 LIMIT ?`;
    return new Map(
      this.#db.select<[number, number]>("row, ticket", from, eras, host.id, JSON.stringify(rows), rows.length),
    );
  }

  remove(host: HostRecord, ticket: number): void {
    const index = ticket % ENTRY;
    const removed = this.#removed.get(ticket - index);
    if (removed) removed[1] += 2 ** index;
    else this.#removed.set(ticket - index, [host.id, 2 ** index]);
    host.pending--;
    this.size--;
  }

  /** To be called before each commit. Returns the hosts that have new fetches, which the caller must `put`. */
  save(): HostRecord[] {
    const removed = [...this.#removed].map(([ticket, [host, bits]]) => [eraOf(ticket), host, ticket, bits]);
    const emptied = this.#db.insert(
      "DELETE FROM queue WHERE (era, host, ticket, open) IN (SELECT * FROM (",
      removed,
      "))",
    );
    const match = ") WHERE (era, host, ticket) = (column1, column2, column3)";
    if (emptied < removed.length)
      this.#db.insert("UPDATE queue SET open = open & ~CAST(column4 AS INTEGER) FROM (", removed, match);

    const hosts = [...this.#added.keys()].sort((a, b) => a.id - b.id);
    const entries: Value[][] = [];
    for (const host of hosts) {
      const rows = this.#added.get(host) as number[];
      for (let start = 0; start < rows.length; start += ENTRY) {
        const some = rows.slice(start, start + ENTRY);
        this.#tickets += ENTRY;
        host.last = this.#tickets + some.length - 1;
        entries.push([eraOf(this.#tickets), host.id, this.#tickets, 2 ** some.length - 1, `[${some}]`]);
      }
      host.pending += rows.length;
    }
    this.#db.insert("INSERT INTO queue", entries);
    this.#added.clear();
    this.#removed.clear();
    this.unsaved = 0;
    return hosts;
  }
}

function toFetch(sourceHost: number, [ticket, id, url, path, options, previous, meta, listed]: Tuple): Fetch {
  const fetch: Fetch = { kind: "file", id, sourceHost, ticket, url };
  if (path !== null) fetch.path = path;
  if (options) fetch.options = JSON.parse(options) as RowOptions;
  if (previous) fetch.previous = JSON.parse(previous) as Previous;
  if (meta) fetch.meta = meta;
  if (listed) fetch.listed = listed;
  return fetch;
}
