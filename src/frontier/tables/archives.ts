/** The table of archives, and their samples. */

import { DETAIL, mergedMeta, type Result } from "../../model/result.js";
import type {
  Archive,
  ArchivedSample,
  ArchiveStorage,
  Description,
  FailureCount,
} from "../../store/archives/archive.js";
import type { Database } from "../db/database.js";
import { RESULT_NAMES, resultFrom, SELECT_RESULT } from "../queries/manifest.js";

type Tuple = [number, string, number, number, number, number, string, string | null];

/** SQLite sorts all the rows of a GROUP BY in memory. */
const GROUPED_AT_ONCE = 100_000;

const SAMPLE = `${SELECT_RESULT}, options ->> 'caption' AS caption, archive FROM results CROSS JOIN rows ON row = rows.id`;

/** A page of an archive's samples. */
const SAMPLES = `${SAMPLE} WHERE archive = ?1 AND seq > ?2 AND seq NOT IN (SELECT seq FROM as_archived)
  UNION ALL SELECT * FROM as_archived WHERE archive = ?1 AND seq > ?2 ORDER BY seq LIMIT ?3`;

export class Archives implements ArchiveStorage {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  all(): Archive[] {
    const found = this.#db.all<Tuple>("SELECT * FROM archives ORDER BY number");
    return found.map(([number, name, finished, length, samples, began, file, description]) => ({
      number,
      name,
      finished: finished > 0,
      length,
      samples,
      began,
      file,
      description: description ? (JSON.parse(description) as Description) : undefined,
    }));
  }

  has(number: number): boolean {
    return number >= 0 && this.#db.value("SELECT 1 FROM archives WHERE number = ?", number) !== undefined;
  }

  put({ number, name, finished, length, samples, began, file, description }: Archive, isUploaded = false): void {
    const json = description ? JSON.stringify(description) : null;
    this.#db.insert("REPLACE INTO archives", [
      [number, name, Number(finished), length, samples, began, file, json, isUploaded ? 1 : null],
    ]);
  }

  firstResult({ number }: Archive): number {
    return this.#db.value<number>("SELECT min(seq) FROM results WHERE archive = ?", number) ?? 0;
  }

  lastResult({ number }: Archive): number {
    return this.#db.value<number>("SELECT max(seq) FROM results WHERE archive = ?", number) ?? 0;
  }

  failures(after: number, upTo = this.#db.value<number>("SELECT max(seq) FROM results") ?? 0): FailureCount[] {
    const from = `SELECT error, http_status, count(*) AS rows FROM results INDEXED BY failures
      WHERE error IS NOT NULL AND error != 'unlisted' AND seq > ? AND seq <= ? GROUP BY 1, 2`;
    const counts = new Map<string, FailureCount>();
    for (let start = after; start < upTo; start += GROUPED_AT_ONCE) {
      const end = Math.min(start + GROUPED_AT_ONCE, upTo);
      for (const [error, status, rows] of this.#db.select<FailureCount>("error, http_status, rows", from, start, end)) {
        const key = `${error} ${status}`;
        counts.set(key, [error, status, rows + (counts.get(key)?.[2] ?? 0)]);
      }
    }
    return [...counts.keys()].sort().map((key) => counts.get(key) as FailureCount);
  }

  remove({ number }: Archive): void {
    this.#db.run("DELETE FROM archives WHERE number = ?", number);
  }

  /** To be called before a row changes or leaves, so that its archive's Parquet file can still be written as it was. */
  keepAsArchived(row: number): void {
    this.#db.run(`INSERT OR IGNORE INTO as_archived ${SAMPLE} WHERE row = ? AND archive NOT NULL`, row);
  }

  /** Its samples that are no `ok` row's any more: a refresh has replaced them, or their rows have left the lists. */
  *formerSamples({ number }: Archive): Generator<ArchivedSample> {
    const from = `SELECT * FROM as_archived WHERE archive = ?1 AND seq > ?2
      AND NOT EXISTS (SELECT 1 FROM results WHERE results.seq = as_archived.seq AND results.status = 'ok') ORDER BY seq LIMIT ?3`;
    yield* this.#samples(from, number);
  }

  /** Before it is written again. Of its former samples, only those with the sequence numbers `kept` stay in it. */
  giveUpFormer({ number }: Archive, kept: number[]): void {
    const ok = "SELECT seq FROM results WHERE archive = ?1 AND status = 'ok'";
    const others = `archive = ?1 AND seq NOT IN (${ok}) AND seq NOT IN (SELECT value FROM json_each(?2))`;
    this.#db.run(`DELETE FROM as_archived WHERE ${others}`, number, JSON.stringify(kept));
    this.#db.run(
      "UPDATE results SET archive = NULL, position = NULL, bytes = NULL WHERE archive = ? AND status != 'ok'",
      number,
    );
  }

  move({ seq }: ArchivedSample, position: number): void {
    this.#db.run("UPDATE results SET position = ? WHERE seq = ? AND archive NOT NULL", position, seq);
    this.#db.run("UPDATE as_archived SET position = ? WHERE seq = ?", position, seq);
  }

  *metas({ number }: Archive): Generator<Result["meta"]> {
    const columns = `seq, meta, details ->> ${DETAIL.meta}`;
    for (const [, own, added] of this.#db.sizedPages<[number, string | null, string | null]>(columns, SAMPLES, number))
      if (own || added) yield mergedMeta(own, added);
  }

  samples({ number }: Archive): Generator<ArchivedSample> {
    return this.#samples(SAMPLES, number);
  }

  *#samples(from: string, archive: number): Generator<ArchivedSample> {
    for (const tuple of this.#db.sizedPages(`${RESULT_NAMES}, caption`, from, archive)) {
      const [position, caption] = tuple.slice(-2) as [number, string | null];
      yield { seq: tuple[0] as number, result: resultFrom(tuple), caption: caption ?? undefined, position };
    }
  }
}
