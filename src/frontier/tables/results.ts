/** Writes results, and keeps their totals. Rows that share a fetch always have the same one. */

import { isSkip, type Problem } from "../../model/errors.js";
import { hasFile, isTemporaryFailure } from "../../model/outcome.js";
import {
  type Counts,
  DETAIL,
  detailsOf,
  type NewResult,
  type RefreshCounts,
  type Status,
  type Totals,
} from "../../model/result.js";
import { NumberSet } from "../../runtime/number-set.js";
import type { SamplePlace } from "../../store/store.js";
import { type Database, EACH, type Value } from "../db/database.js";
import type { Rows } from "./rows.js";

const FIELDS = "status, error, message, temporary, host, http_status, bytes, archive, position, details";

const OF_FETCHES = `row IN (SELECT value FROM json_each(?1) UNION ALL SELECT id FROM rows WHERE fetch IN (SELECT value FROM json_each(?1)))`;

const NO_DETAILS = JSON.stringify(detailsOf({}, { answered: false, attempts: 0 }));

export function readTotals(db: Database): Totals {
  const from = `SELECT status, rows, bytes FROM totals UNION ALL SELECT 'all',
    max(ifnull((SELECT max(id) FROM rows), 0), ifnull(json ->> 'lastRow', 0)) - ifnull(json ->> 'rows', 0), 0
    FROM (SELECT (SELECT json FROM facts WHERE name = 'forgotten') AS json)`;
  const found = db.select<[string, number, number]>("status, rows, bytes", from);
  const { all, ok, failed, skipped, invalid } = Object.fromEntries(found) as Record<keyof Counts | "all", number>;
  const bytes = found.find(([status]) => status === "ok")?.[2] ?? 0;
  return { ok, failed, skipped, invalid, pending: all - ok - failed - skipped - invalid, bytes };
}

/** A fetch has an `ok` or `failed` result from an earlier run, is `waiting` to be queued, or is `busy` in this run. */
export type FetchState = "ok" | "failed" | "waiting" | "busy";

export class Results {
  /** The last sequence number from before this run. */
  earlier: number;
  readonly #db: Database;
  readonly #rows: Pick<Rows, "anyShared">;
  /** Loaded when it is first asked about. */
  #unlisted: NumberSet | undefined;

  constructor(db: Database, rows: Pick<Rows, "anyShared">) {
    this.#db = db;
    this.#rows = rows;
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

  /** Each value costs time to bind, so each kind of result has its own statement. */
  add(results: [result: NewResult, place?: SamplePlace | undefined][]): void {
    const [files, samples, failures]: [Value[][], Value[][], Value[][]] = [[], [], []];
    let [bytes, skipped] = [0, 0];
    for (const [{ id, sourceHost, outcome, details }, place] of results) {
      if (outcome.kind === "failed") {
        const { error, message, status } = outcome;
        const temporary = Number(isTemporaryFailure(outcome));
        if (isSkip(error)) skipped++;
        failures.push([
          id,
          isSkip(error) ? "skipped" : "failed",
          error,
          message,
          temporary,
          sourceHost,
          status ?? null,
          details,
        ]);
      } else if (hasFile(outcome)) {
        bytes += outcome.bytes;
        if (place) samples.push([id, outcome.bytes, details, ...place]);
        else files.push([id, outcome.bytes, details]);
      } else throw new Error(`row ${id} cannot end as ${outcome.kind}`);
    }
    this.#db.insert("INSERT INTO results (row, bytes, details)", files);
    this.#db.insert("INSERT INTO results (row, bytes, details, archive, position)", samples);
    this.#db.insert(
      "INSERT INTO results (row, status, error, message, temporary, host, http_status, details)",
      failures,
    );
    this.#count("ok", files.length + samples.length, bytes);
    this.#count("failed", failures.length - skipped);
    this.#count("skipped", skipped);
    if (this.#rows.anyShared)
      this.#copy(
        `fetch IN ${EACH}`,
        results.map(([{ id }]) => id),
      );
  }

  /** The stored file stays, as the server says that it is unchanged or could not say. Its result counts as new. */
  keep({ id, outcome, details }: NewResult): void {
    const columns = "seq, details, bytes, archive, position";
    const from = `SELECT ${columns} FROM results WHERE row = ?`;
    const [[seq, stored, bytes, ...place]] = this.#db.select(columns, from, id) as [
      [number, string, number, Value, Value],
    ];
    const [kept, latest] = [JSON.parse(stored), JSON.parse(details)] as [Value[], Value[]];
    const { httpStatus, fetchedAt, attempts, worker, refreshed } = DETAIL;
    if (outcome.status !== undefined)
      for (const at of [httpStatus, fetchedAt, attempts, worker]) kept[at] = latest[at] ?? null;
    const isGone =
      outcome.kind === "failed" && outcome.error === "http_status" && [404, 410].includes(outcome.status ?? 0);
    kept[refreshed] = isGone ? "gone" : outcome.kind === "failed" ? outcome.error : "unchanged";
    this.forget([id]);
    this.#db.insert("INSERT INTO results (row, bytes, details, archive, position)", [
      [id, bytes, JSON.stringify(kept), ...place],
    ]);
    if (place[0] !== null) this.#db.run("UPDATE as_archived SET seq = ? WHERE seq = ?", this.last, seq);
    this.#count("ok", 1, bytes);
    if (this.#rows.anyShared) this.#copy(`fetch IN ${EACH}`, [id]);
  }

  /** What a refresh has found for the results after this sequence number. */
  countRefreshed(after: number): RefreshCounts {
    const sql = `SELECT total(found = 'unchanged'), total(found = 'changed'), total(found = 'gone'), count(found)
      FROM (SELECT details ->> ${DETAIL.refreshed} AS found FROM results WHERE seq > ? AND status = 'ok')`;
    const [[unchanged, changed, gone, all]] = this.#db.all(sql, after) as [[number, number, number, number]];
    return { unchanged, changed, gone, failed: all - unchanged - changed - gone };
  }

  addInvalid(invalid: { row: number; problem: Problem }[]): void {
    const tuples = invalid.map(({ row, problem }) => [row, "invalid", problem.error, problem.message, NO_DETAILS]);
    this.#count("invalid", this.#db.insert("INSERT INTO results (row, status, error, message, details)", tuples));
  }

  /** Gives these rows the result that their fetch has, if it has one. */
  share(rows: number[]): void {
    this.#copy(`id IN ${EACH}`, rows);
  }

  block(fetches: number[], { error, message }: Problem): void {
    const sql = `UPDATE results SET error = ?2, message = ?3, temporary = 1 WHERE http_status = 403 AND ${OF_FETCHES}`;
    this.#db.run(sql, JSON.stringify(fetches), error, message);
  }

  isUnlisted(row: number): boolean {
    if (!this.#unlisted) {
      this.#unlisted = new NumberSet();
      const from =
        "SELECT seq, row FROM results WHERE error IS NOT NULL AND error = 'unlisted' AND seq > ? ORDER BY seq LIMIT ?";
      if (readTotals(this.#db).skipped > 0)
        for (const [, id] of this.#db.pages<[number, number]>("seq, row", from)) this.#unlisted.set(id, true);
    }
    return this.#unlisted.has(row);
  }

  /** An `ok` result keeps all that it says of its file. Any other row first gets an empty one, which is changed likewise. */
  unlist(row: number, host: number | null): void {
    if (!this.fileOf(row)) {
      this.forget([row]);
      this.#db.run("INSERT INTO results (row, details) VALUES (?, ?)", row, NO_DETAILS);
      this.#count("ok", 1);
    }
    this.#set(row, "skipped", "unlisted", "it has left the list, and its file is kept", host);
    this.#unlisted?.set(row, true);
  }

  /** Returns whether the row is `ok` again. Else it is pending. */
  relist(row: number): boolean {
    const hadFile = this.fileOf(row) !== undefined;
    if (hadFile) this.#set(row, "ok", null, null, null);
    else this.forget([row]);
    this.#unlisted?.set(row, false);
    return hadFile;
  }

  setProblem(row: number, { error, message }: Problem): void {
    this.#db.run("UPDATE results SET error = ?, message = ? WHERE row = ?", error, message, row);
  }

  fileOf(row: number): { sha256: string; bytes: number } | undefined {
    const from = `SELECT details ->> ${DETAIL.sha256} AS sha256, bytes FROM results WHERE row = ? AND bytes NOT NULL`;
    const [found] = this.#db.select<[string, number]>("sha256, bytes", from, row);
    return found && { sha256: found[0], bytes: found[1] };
  }

  forget(fetches: number[]): void {
    for (const fetch of fetches) this.#unlisted?.set(fetch, false);
    this.#countStored(OF_FETCHES, JSON.stringify(fetches), -1);
    this.#db.run(`DELETE FROM results WHERE ${OF_FETCHES}`, JSON.stringify(fetches));
  }

  /** Makes a fetch with a file pending. The file stays known as its own, to be replaced. */
  reopen(fetch: number): void {
    const previous = `SELECT json_object('sha256', details ->> ${DETAIL.sha256},
      'result', json_object('bytes', bytes, 'details', details)) FROM results WHERE row = id`;
    this.#db.run(`UPDATE rows SET previous = (${previous}) WHERE id = ?`, fetch);
    this.forget([fetch]);
  }

  /**
   * An unlisted row has the state that it would have if it were listed. `sha256` is of what the server sent, which for a
   * resized picture is not the stored file's.
   */
  stateOf(row: number): { state: FetchState; sha256: string | undefined } {
    const from = `SELECT seq, bytes, previous ->> 'whole' AS whole, id IN (SELECT row FROM requeue) AS waits,
      coalesce(details ->> ${DETAIL.meta} ->> 'original_sha256', details ->> ${DETAIL.sha256}) AS sha256
      FROM rows LEFT JOIN results ON row = id WHERE id = ?`;
    type Tuple = [number | null, number | null, number | null, number, string | null];
    const [[seq, bytes, isRefreshed, waits, sha256]] = this.#db.select(
      "seq, bytes, whole, waits, sha256",
      from,
      row,
    ) as [Tuple];
    if (seq === null || seq > this.earlier) return { state: waits ? "waiting" : "busy", sha256: undefined };
    if (bytes === null) return { state: "failed", sha256: undefined };
    return { state: isRefreshed && !waits ? "busy" : "ok", sha256: sha256 ?? undefined };
  }

  #set(row: number, ...values: [Status, error: string | null, message: string | null, host: number | null]): void {
    this.#countStored("row = ?", row, -1);
    this.#db.run("UPDATE results SET status = ?, error = ?, message = ?, host = ? WHERE row = ?", ...values, row);
    this.#countStored("row = ?", row, 1);
  }

  #copy(rows: string, ids: number[]): void {
    if (ids.length === 0) return;
    const { last } = this;
    const from = `(SELECT id, fetch FROM rows WHERE ${rows}) CROSS JOIN results ON row = fetch`;
    const copied = this.#db.run(
      `INSERT INTO results (row, ${FIELDS}) SELECT id, ${FIELDS} FROM ${from}`,
      JSON.stringify(ids),
    );
    if (copied > 0) this.#countStored("seq > ?", last, 1);
  }

  #countStored(condition: string, value: Value, sign: 1 | -1): void {
    const from = `SELECT status, count(*) AS rows, total(bytes) AS bytes FROM results WHERE ${condition} GROUP BY status`;
    for (const [status, rows, bytes] of this.#db.select<[Status, number, number]>("status, rows, bytes", from, value)) {
      this.#count(status, sign * rows, sign * bytes);
    }
  }

  #count(status: Status, rows: number, bytes = 0): void {
    if (rows !== 0)
      this.#db.run("UPDATE totals SET rows = rows + ?, bytes = bytes + ? WHERE status = ?", rows, bytes, status);
  }
}
