/** Sums over a whole folder, or over the rows of one host. */
import { type ErrorCode, UsageError } from "../../model/errors.js";
import type { Status, Totals } from "../../model/result.js";
import { hostOf } from "../../model/urls.js";
import type { Database } from "../db/database.js";

export interface ErrorCount {
  error: ErrorCode;
  /** Set for the code `http_status`. */
  http_status: number | null;
  rows: number;
  /** The hosts with the most of them. */
  hosts: { host: string; rows: number }[];
}

export interface HostCount {
  host: string;
  rows: number;
  pending: number;
}

export interface KnownHost {
  id: number;
  name: string;
}

/** `given` is a host as a URL may spell it, or a URL. */
export function requireHost(db: Database, given: string): KnownHost {
  const url = URL.parse(String(given).includes("://") ? given : `http://${given}`);
  const name = url ? hostOf(url) : given;
  const id = db.value<number>("SELECT id FROM hosts WHERE name = ?", name);
  if (id === undefined) throw new UsageError(`--host: the folder has no host named "${name}"`);
  return { id, name };
}

export function hostTotals(db: Database, host: number): Totals {
  const sql = `SELECT coalesce(status, 'pending'), count(*), total(bytes)
    FROM rows LEFT JOIN results ON row = rows.id WHERE rows.host = ? GROUP BY 1`;
  const totals = { ok: 0, failed: 0, skipped: 0, invalid: 0, pending: 0, bytes: 0 };
  for (const [status, rows, bytes] of db.all<[Status, number, number]>(sql, host)) {
    totals[status] = rows;
    totals.bytes += bytes;
  }
  return totals;
}

const ofHost = (host: number | undefined): string => (host === undefined ? "" : `AND host = ${host}`);

/** Each cause, the most common first. */
export function countErrors(db: Database, hostsEach: number, only?: number): ErrorCount[] {
  const found = db.all<[ErrorCode, number | null, number, string | null, number]>(
    `WITH by_host AS (
       SELECT error, iif(error = 'http_status', http_status, NULL) AS code, host, count(*) AS n
       FROM results WHERE error IS NOT NULL ${ofHost(only)} GROUP BY 1, 2, 3
     ), ranked AS (
       SELECT *, sum(n) OVER (PARTITION BY error, code) AS total,
         row_number() OVER (PARTITION BY error, code ORDER BY n DESC, host) AS place FROM by_host
     )
     SELECT error, code, total, name, n FROM ranked LEFT JOIN hosts ON id = host WHERE place <= ?
     ORDER BY total DESC, error, code, place`,
    hostsEach,
  );
  const errors = new Map<string, ErrorCount>();
  for (const [error, code, total, host, rows] of found) {
    const count = errors.get(`${error} ${code}`) ?? { error, http_status: code, rows: total, hosts: [] };
    errors.set(`${error} ${code}`, count);
    if (host) count.hosts.push({ host, rows });
  }
  return [...errors.values()];
}

export function topHosts(db: Database, limit: number): HostCount[] {
  const sql = "SELECT name, rows, pending FROM hosts WHERE rows > 0 ORDER BY pending DESC, rows DESC, id LIMIT ?";
  return db.all<[string, number, number]>(sql, limit).map(([host, rows, pending]) => ({ host, rows, pending }));
}

/** Whether any row failed with an error that the next run tries again, and any with a lasting one. */
export function kindsOfFailure(db: Database, only?: number): { temporary: boolean; lasting: boolean } {
  const any = (temporary: number): boolean =>
    db.value(
      `SELECT 1 FROM results WHERE error IS NOT NULL AND status = 'failed' AND temporary = ? ${ofHost(only)} LIMIT 1`,
      temporary,
    ) !== undefined;
  return { temporary: any(1), lasting: any(0) };
}

/** The lists that have rows still to be read. */
export function unreadLists(db: Database): string[] {
  return db.all<[string]>("SELECT path FROM lists WHERE NOT ended AND size >= 0").flat();
}

/** Each host that has fetches in the queue, with the scheme of its last one. */
export function* queuedHosts(db: Database): Generator<{ name: string; fetches: number; url: string }> {
  const from = `SELECT hosts.id, name, pending, (SELECT substr(coalesce(target, url), 1, 5) FROM queue CROSS JOIN rows
      ON rows.id = queue.rows ->> 0 WHERE era = last >> 24 AND queue.host = hosts.id AND ticket = last & ~31) AS start
    FROM hosts WHERE pending > 0 AND id > ? ORDER BY id LIMIT ?`;
  for (const [, name, fetches, start] of db.pages<[number, string, number, string]>("id, name, pending, start", from)) {
    yield { name, fetches, url: `${start.split(":")[0]}://` };
  }
}
