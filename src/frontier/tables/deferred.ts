/** Jobs of this run that wait outside their queue, on disk, so that any number of them can. */
import { type Database, EACH } from "../db/database.js";
import type { Fetch } from "../messages.js";
import type { HostRecord, Hosts } from "./hosts.js";

/** What a job waits for, where that is not a moment. Hops go before the other jobs that could go. */
export const Due = { robots: -1, hop: 0, turn: 1 } as const;

export class Deferred {
  /** When the next retry is due. */
  nextDue = Infinity;
  readonly #db: Database;
  readonly #hosts: Hosts;

  constructor(db: Database, hosts: Hosts) {
    this.#db = db;
    this.#hosts = hosts;
    // Their fetches are still in the queue, and start again from their own URLs.
    db.run("DELETE FROM aside");
  }

  put(job: Fetch, host: HostRecord, due: number): void {
    const waitsElsewhere = due === Due.hop || due === Due.robots;
    if (waitsElsewhere && !job.away && job.id > 0) {
      job.away = true;
      this.#hosts.change(this.#hosts.get(job.home)).away++;
    }
    this.#db.run("INSERT INTO aside VALUES (NULL, ?, ?, ?)", host.id, Math.ceil(due), JSON.stringify(job));
    if (due > Due.turn) this.nextDue = Math.min(this.nextDue, Math.ceil(due));
    else if (due !== Due.robots) this.#hosts.change(host).waiting++;
  }

  take(host: HostRecord, limit: number): Fetch[] {
    const from = "SELECT * FROM aside WHERE host = ? AND due >= 0 AND due <= 1 ORDER BY due, id LIMIT ?";
    const found = this.#db.select<[number, string]>("id, job", from, host.id, limit);
    this.#db.run(`DELETE FROM aside WHERE id IN ${EACH}`, JSON.stringify(found.map(([id]) => id)));
    host.waiting -= found.length;
    return found.map(([, json]) => JSON.parse(json) as Fetch);
  }

  /** Lets the retries go whose time has come. */
  ripen(now: number): void {
    if (now < this.nextDue) return;
    const ripe = "due > 1 AND due <= ?";
    for (const [host] of this.#db.select<[number]>("host", `SELECT host FROM aside WHERE ${ripe}`, now)) {
      this.#hosts.change(this.#hosts.get(host)).waiting++;
    }
    this.#db.run(`UPDATE aside SET due = 1 WHERE ${ripe}`, now);
    this.nextDue = this.#db.value<number>("SELECT min(due) FROM aside WHERE due > 1") ?? Infinity;
  }

  /** Lets the host's jobs go that waited for a robots.txt. */
  unblock(host: HostRecord): void {
    const sql = "UPDATE aside SET due = 1 WHERE host = ? AND due = -1 AND due <= 1";
    this.#hosts.change(host).waiting += this.#db.run(sql, host.id);
  }
}
