/** Reads results, a page at a time. Each page is a short transaction of its own, so a run can go on beside it. */
import { type Details, type Result, type RowFacts, type Status, toResult } from "../../model/result.js";
import { type Database, sizeColumn, type Value } from "../db/database.js";

const PAGE = 1000;

export const RESULT_NAMES = "seq, id, url, target, status, error, message, path, bytes, meta, details, position";

export const SELECT_RESULT = `SELECT seq, rows.id, url, target, coalesce(status, 'pending') AS status, error,
  message || iif(status = 'failed' AND previous ->> 'result' NOT NULL, '. The earlier file stays: ' || rows.path, '') AS message,
  iif(status = 'ok' OR error = 'unlisted', coalesce(rows.path, (SELECT path FROM rows AS first WHERE first.id = rows.fetch),
    (SELECT name FROM archives WHERE number = archive)), NULL) AS path,
  bytes, meta, details, position, ${sizeColumn("url", "target", "meta", "options", "message", "details")}`;

export function resultFrom(tuple: Value[]): Result {
  const [, row, url, target, status, error, message, path, bytes, meta, details, position] = tuple;
  const facts = { row, url, target: target ?? url, status, error, message, path, bytes, meta, position } as RowFacts;
  return toResult(facts, JSON.parse(details as string) as Details | null);
}

/** Every row, in row order. A page may be empty. */
export function* pagesByRow(db: Database, statuses: readonly Status[]): Generator<Result[]> {
  const last = db.value<number>("SELECT max(id) FROM rows") ?? 0;
  const from = `${SELECT_RESULT} FROM rows LEFT JOIN results ON row = rows.id
    WHERE rows.id > ? AND rows.id <= ? AND instr(?, coalesce(status, 'pending')) ORDER BY rows.id LIMIT ?`;
  for (let after = 0; after < last; ) {
    const page = pageOf(db, from, [after, after + PAGE, statuses.join()], PAGE);
    const results = page.map(resultFrom);
    after = results.at(-1)?.row ?? after + PAGE;
    yield results;
  }
}

function pageOf(db: Database, from: string, values: Value[], limit: number): Value[][] {
  return db.select(RESULT_NAMES, from, ...values, db.fitting(from, ...values, limit));
}

/** The next results in the order that they were stored, and the sequence number to go on from. */
export function pageBySequence(
  db: Database,
  after: number,
  upTo: number,
  limit = PAGE,
): { results: Result[]; last: number } {
  const from = `${SELECT_RESULT} FROM results CROSS JOIN rows ON row = rows.id WHERE seq > ? AND seq <= ? ORDER BY seq LIMIT ?`;
  const tuples = pageOf(db, from, [after, upTo], limit);
  return { results: tuples.map(resultFrom), last: (tuples.at(-1)?.[0] as number | undefined) ?? upTo };
}
