/** Writes results. Rows that share a fetch always have the same one. */
import { isTemporary, type Problem } from "../../model/errors.js";
import { masked } from "../../model/urls.js";
import { workerName } from "../../producer/route.js";
import { type Database, EACH, type Value } from "../db/database.js";
import type { Conclusion } from "../messages.js";
import type { Rows } from "./rows.js";

export interface Counts {
  ok: number;
  failed: number;
  skipped: number;
  invalid: number;
  pending: number;
}

export interface Totals extends Counts {
  /** Of the files of all `ok` rows. */
  bytes: number;
}

/** A conclusion with its wall time and, in an archive, its place. */
export interface Finding extends Conclusion {
  at: number;
  sample?: { archive: number; member: string; position: number };
}

const FIELDS = `host, status, error, message, temporary, http_status, content_type, final_url, ip, etag, last_modified,
  fetched_at, bytes, sha256, archive, member, position, attempts, worker, meta`;

const OF_FETCHES = `row IN (SELECT value FROM json_each(?1) UNION ALL SELECT id FROM rows WHERE fetch IN (SELECT value FROM json_each(?1)))`;

export function readTotals(db: Database): Totals {
  const from = "SELECT status, rows, bytes FROM totals UNION ALL SELECT 'all', coalesce(max(id), 0), 0 FROM rows";
  const found = db.select<[string, number, number]>("status, rows, bytes", from);
  const { all, ok, failed, skipped, invalid } = Object.fromEntries(found) as Record<keyof Counts | "all", number>;
  const bytes = found.reduce((sum, [, , some]) => sum + some, 0);
  return { ok, failed, skipped, invalid, pending: all - ok - failed - skipped - invalid, bytes };
}

export class Results {
  /** The last sequence number from before this run. */
  readonly earlier: number;
  readonly #db: Database;
  readonly #rows: Pick<Rows, "anyShared">;
  readonly #perIp: number;

  constructor(db: Database, rows: Pick<Rows, "anyShared">, perIp: number) {
    this.#db = db;
    this.#rows = rows;
    this.#perIp = perIp;
    this.earlier = this.last;
  }

  get last(): number {
    return this.#db.value<number>("SELECT seq FROM sqlite_sequence WHERE name = 'results'") ?? 0;
  }

  /** Those of these rows that have no result. */
  pending(rows: number[]): number[] {
    const from = `SELECT id FROM rows WHERE id IN ${EACH} AND NOT EXISTS (SELECT 1 FROM results WHERE row = id)`;
    return this.#db.select<[number]>("id", from, JSON.stringify(rows)).flat();
  }

  add(findings: Finding[]): void {
    this.#db.insert(
      `REPLACE INTO results (row, ${FIELDS})`,
      findings.map((finding) => this.#tuple(finding)),
    );
    this.#shareFetches(findings.map(({ id }) => id));
  }

  /** The stored file stays, as the server says that it is unchanged or could not say. Its result counts as new. */
  keep({ id, outcome, at, attempts, worker }: Finding): void {
    this.#copy("id = ?", "id", id);
    if (outcome.kind === "unchanged") {
      const sql = "UPDATE results SET http_status = ?, fetched_at = ?, attempts = ?, worker = ? WHERE row = ?";
      this.#db.run(sql, outcome.status ?? null, at, attempts, workerName(worker, this.#perIp), id);
    }
    this.#shareFetches([id]);
  }

  addInvalid(invalid: { row: number; problem: Problem }[]): void {
    const tuples = invalid.map(({ row, problem }) => [row, "invalid", problem.error, problem.message, 0]);
    this.#db.insert("INSERT INTO results (row, status, error, message, attempts)", tuples);
  }

  /** Gives these rows the result that their fetch has, if it has one. */
  share(rows: number[]): void {
    if (rows.length > 0) this.#copy(`id IN ${EACH}`, "fetch", JSON.stringify(rows));
  }

  block(fetches: number[], { error, message }: Problem): void {
    const sql = `UPDATE results SET error = ?2, message = ?3, temporary = 1 WHERE http_status = 403 AND ${OF_FETCHES}`;
    this.#db.run(sql, JSON.stringify(fetches), error, message);
  }

  forget(fetches: number[]): void {
    this.#db.run(`DELETE FROM results WHERE ${OF_FETCHES}`, JSON.stringify(fetches));
  }

  forgetEarlierFailure(fetch: number): boolean {
    const sql = "SELECT 1 FROM results WHERE row = ? AND error IS NOT NULL AND seq <= ?";
    const failed = this.#db.value(sql, fetch, this.earlier) !== undefined;
    if (failed) this.forget([fetch]);
    return failed;
  }

  #shareFetches(fetches: number[]): void {
    if (this.#rows.anyShared && fetches.length > 0) this.#copy(`fetch IN ${EACH}`, "fetch", JSON.stringify(fetches));
  }

  #copy(rows: string, source: string, value: Value): void {
    const from = `(SELECT id, fetch FROM rows WHERE ${rows}) CROSS JOIN results ON row = ${source}`;
    this.#db.run(`REPLACE INTO results (row, ${FIELDS}) SELECT id, ${FIELDS} FROM ${from}`, value);
  }

  #tuple({ id, home, outcome, finalUrl, ip, at, sample, attempts, worker }: Finding): Value[] {
    const failed = outcome.kind === "failed" ? outcome : undefined;
    const file = outcome.kind === "file" ? outcome : undefined;
    const answered = !failed || outcome.status !== undefined;
    return [
      id,
      home,
      !failed ? "ok" : failed.error === "robots" ? "skipped" : "failed",
      failed?.error ?? null,
      failed?.message ?? null,
      failed ? Number(isTemporary(failed.error, failed.status)) : null,
      failed?.error === "ftp_status" ? null : (outcome.status ?? null),
      outcome.contentType ?? null,
      finalUrl ? masked(finalUrl) : null,
      ip ?? null,
      outcome.etag ?? null,
      outcome.lastModified ?? null,
      answered ? at : null,
      file?.bytes ?? null,
      file?.sha256 ?? null,
      sample?.archive ?? null,
      sample?.member ?? null,
      sample?.position ?? null,
      attempts,
      worker < 0 ? null : workerName(worker, this.#perIp),
      file?.meta ?? null,
    ];
  }
}
