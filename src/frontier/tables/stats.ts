/** Counts results by second and by worker as they come, so that a report need not read them all. */
import { hasFile } from "../../model/outcome.js";
import { workerName } from "../../model/request.js";
import type { NewResult } from "../../model/result.js";
import type { Database } from "../db/database.js";

export class Stats {
  readonly #db: Database;
  readonly #perIp: number;
  readonly #workers = new Map<number, number>();
  #sums = { ok: 0, failed: 0, bytes: 0 };
  /** The second before the run began, until it is saved. In the timeline, a row without results marks it. */
  #start: number | undefined = Math.floor(Date.now() / 1000) - 1;

  constructor(db: Database, perIp: number) {
    this.#db = db;
    this.#perIp = perIp;
  }

  count({ outcome, worker }: NewResult): void {
    this.#sums[outcome.kind === "failed" ? "failed" : "ok"]++;
    if (hasFile(outcome)) this.#sums.bytes += outcome.bytes;
    if (worker >= 0) this.#workers.set(worker, (this.#workers.get(worker) ?? 0) + 1);
  }

  save(): void {
    const { ok, failed, bytes } = this.#sums;
    if (ok + failed === 0) return;
    if (this.#start) this.#db.run("INSERT OR IGNORE INTO timeline VALUES (?, 0, 0, 0)", this.#start);
    this.#start = undefined;
    const adding = (...columns: string[]): string =>
      `ON CONFLICT DO UPDATE SET ${columns.map((name) => `${name} = ${name} + excluded.${name}`).join()}`;
    const workers = [...this.#workers].map(([worker, rows]) => [workerName(worker, this.#perIp), rows]);
    this.#db.insert(
      "INSERT INTO timeline",
      [[Math.floor(Date.now() / 1000), ok, failed, bytes]],
      adding("ok", "failed", "bytes"),
    );
    this.#db.insert("INSERT INTO workers", workers, adding("rows"));
    this.#sums = { ok: 0, failed: 0, bytes: 0 };
    this.#workers.clear();
  }
}
