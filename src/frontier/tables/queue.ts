/** Each host's fetches, in order. Handing one out only moves the host's cursor, so a kill has nothing to undo. */
import type { RowOptions } from "../../lists/row.js";
import type { Previous } from "../../pool/messages.js";
import { type Database, EACH } from "../db/database.js";
import type { Fetch } from "../messages.js";
import type { HostRecord } from "./hosts.js";

const eraOf = (ticket: number): number => Math.floor(ticket / 2 ** 19);

type Text = string | null;

export class Queue {
  /** Fetches without a result. */
  size: number;
  readonly #db: Database;
  /** A handler, here or on a joiner, is given each row's other columns. */
  readonly #withMeta: number;
  #tickets: number;
  #committed = 0;
  /** A fetch has been taken that is not committed. Its files could not be told as ours after a kill. */
  aheadOfCommit = false;
  #added: number[][] = [];

  constructor(db: Database, withMeta: boolean) {
    const [totals] = db.all<[number, number]>("SELECT coalesce(sum(pending), 0), coalesce(max(last), 0) FROM hosts");
    [this.size, this.#tickets] = totals as [number, number];
    this.#db = db;
    this.#withMeta = Number(withMeta);
  }

  /** The caller marks the host as changed, and calls `save`. */
  add(host: HostRecord, row: number): void {
    host.last = ++this.#tickets;
    host.pending++;
    this.size++;
    this.#added.push([eraOf(host.last), host.id, host.last, row]);
  }

  save(): void {
    const byHost = this.#added.sort((a, b) => (a[1] as number) - (b[1] as number));
    this.#db.insert("INSERT INTO queue", byHost);
    this.#added = [];
  }

  take(host: HostRecord, limit: number): Fetch[] {
    const first = eraOf(host.cursor);
    const eras = Array.from({ length: eraOf(host.last) - first + 1 }, (_, index) => first + index);
    const tuples = this.#db.select<[number, number, string, Text, Text, Text, Text]>(
      "ticket, id, url, path, wishes, previous, meta",
      `SELECT ticket, id, coalesce(target, url) AS url, path, wishes, previous, iif(?5, meta, NULL) AS meta
       FROM queue CROSS JOIN rows ON id = row
       WHERE era IN (SELECT value FROM json_each(?1)) AND queue.host = ?2 AND ticket > ?3 ORDER BY era, ticket LIMIT ?4`,
      JSON.stringify(eras),
      host.id,
      host.cursor,
      limit,
      this.#withMeta,
    );
    host.cursor = tuples.length < limit ? host.last : (tuples.at(-1)?.[0] as number);
    this.aheadOfCommit ||= host.cursor > this.#committed;
    return tuples.map(([ticket, id, url, path, wishes, previous, meta]) => {
      const job: Fetch = { id, home: host.id, ticket, url };
      if (path !== null) job.path = path;
      if (wishes) job.wishes = JSON.parse(wishes) as RowOptions;
      if (previous) job.previous = JSON.parse(previous) as Previous;
      if (meta) job.meta = meta;
      return job;
    });
  }

  /** Where these fetches stand. It reads the whole queue. */
  find(rows: number[]): Pick<Fetch, "home" | "ticket">[] {
    if (rows.length === 0) return [];
    const from = `SELECT host, ticket FROM queue WHERE row IN ${EACH}`;
    const found = this.#db.select<[number, number]>("host, ticket", from, JSON.stringify(rows));
    return found.map(([home, ticket]) => ({ home, ticket }));
  }

  /** To be called after each commit. */
  committed(): void {
    this.#committed = this.#tickets;
    this.aheadOfCommit = false;
  }

  /** The caller lowers each host's `pending`. */
  remove(jobs: Pick<Fetch, "home" | "ticket">[]): void {
    const keys = jobs.map(({ home, ticket }) => [eraOf(ticket), home, ticket]);
    this.#db.insert("DELETE FROM queue WHERE (era, host, ticket) IN (SELECT * FROM (", keys, "))");
    this.size -= jobs.length;
  }
}
