/** Reads results, a page at a time. Each page is a short transaction of its own, so a run can go on beside it. */
import { parseDate } from "../../model/dates.js";
import { parseJson, withinDepth } from "../../model/json.js";
import type { Result, Status } from "../../model/result.js";
import { masked } from "../../model/urls.js";
import { type Database, sizeColumn, type Value } from "../db/database.js";

const PAGE = 1000;

const COLUMNS = {
  seq: "seq",
  id: "rows.id",
  url: "rows.url",
  status: "coalesce(status, 'pending')",
  error: "error",
  message: "message",
  http_status: "http_status",
  content_type: "content_type",
  final_url: "coalesce(final_url, iif(fetched_at, coalesce(rows.target, rows.url), NULL))",
  ip: "ip",
  etag: "etag",
  last_modified: "last_modified",
  fetched_at: "fetched_at",
  path: `iif(status = 'ok', coalesce(rows.path, (SELECT path FROM rows AS first WHERE first.id = rows.fetch),
    (SELECT name FROM archives WHERE number = archive)), NULL)`,
  bytes: "bytes",
  sha256: "sha256",
  member: "member",
  attempts: "attempts",
  worker: "worker",
  meta: "rows.meta",
  added: "results.meta",
};

/** Lists and servers decide how long these are. */
const SIZE = sizeColumn(
  ...["url", "target", "meta", "wishes"].map((name) => `rows.${name}`),
  ...["message", "content_type", "final_url", "etag", "last_modified", "meta"].map((name) => `results.${name}`),
);

export const NAMES = Object.keys(COLUMNS).join();
export const SELECT = `SELECT ${Object.entries(COLUMNS).map(([name, sql]) => `${sql} AS ${name}`)}, ${SIZE}`;

const iso = (moment: number): string | null => (Number.isNaN(moment) ? null : new Date(moment).toISOString());

/** A stored `meta` can be of any depth: an invalid row's, a handler's, or one from version 0.1. */
export function mergedMeta(own: Value | undefined, added: Value | undefined): Result["meta"] {
  const [first, second] = [own, added].map((json) =>
    json ? (parseJson(withinDepth(json as string)) as Result["meta"]) : null,
  );
  return second ? { ...first, ...second } : (first ?? null);
}

export const isoDate = (httpDate: string | undefined): string | null => iso(parseDate(httpDate));

export function toResult(tuple: Value[]): Result {
  const [
    ,
    row,
    url,
    status,
    error,
    message,
    http_status,
    content_type,
    final_url,
    ip,
    etag,
    modified,
    fetched,
    path,
    bytes,
    sha256,
    member,
    attempts,
    worker,
    meta,
    added,
  ] = tuple;
  return {
    row,
    url,
    status,
    error,
    message,
    http_status,
    content_type,
    final_url: final_url && masked(final_url as string),
    ip,
    etag,
    last_modified: modified && isoDate(modified as string),
    fetched_at: fetched && iso(fetched as number),
    path,
    bytes,
    sha256,
    member,
    attempts,
    worker,
    meta: mergedMeta(meta, added),
  } as Result;
}

/** Every row, in row order. A page may be empty. */
export function* pagesByRow(db: Database, statuses: readonly Status[]): Generator<Result[]> {
  const last = db.value<number>("SELECT max(id) FROM rows") ?? 0;
  const from = `${SELECT} FROM rows LEFT JOIN results ON row = rows.id
    WHERE rows.id > ? AND rows.id <= ? AND instr(?, coalesce(status, 'pending')) ORDER BY rows.id LIMIT ?`;
  for (let after = 0; after < last; ) {
    const page = pageOf(db, from, [after, after + PAGE, statuses.join()], PAGE);
    const results = page.map(toResult);
    after = results.at(-1)?.row ?? after + PAGE;
    yield results;
  }
}

function pageOf(db: Database, from: string, values: Value[], limit: number): Value[][] {
  return db.select(NAMES, from, ...values, db.fitting(from, ...values, limit));
}

/** The next results in the order that they were stored, and the sequence number to go on from. */
export function pageBySequence(
  db: Database,
  after: number,
  upTo: number,
  limit = PAGE,
): { results: Result[]; last: number } {
  const from = `${SELECT} FROM results CROSS JOIN rows ON row = rows.id WHERE seq > ? AND seq <= ? ORDER BY seq LIMIT ?`;
  const tuples = pageOf(db, from, [after, upTo], limit);
  return { results: tuples.map(toResult), last: (tuples.at(-1)?.[0] as number | undefined) ?? upTo };
}
