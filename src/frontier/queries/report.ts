/** What the runs of a folder have recorded of themselves, for the report. */
import type { Database } from "../db/database.js";

export interface Moment {
  /** Unix time. */
  second: number;
  ok: number;
  failed: number;
  bytes: number;
}

/** Times are in milliseconds. `leastGap` is negative for a host that had one request. */
export interface HostHistory {
  host: string;
  address: string | null;
  rows: number;
  requests: number;
  meanTime: number;
  leastGap: number;
  peak: number;
}

/** At most `points` sums, each over `step` seconds. Times without results have none. */
export function timeline(db: Database, points: number): { step: number; moments: Moment[] } {
  const [[first, last]] = db.all("SELECT (SELECT min(second) FROM timeline), (SELECT max(second) FROM timeline)") as [
    [number, number],
  ];
  const step = Math.max(Math.ceil((last - first + 1) / points), 1);
  const sql =
    "SELECT CAST((second - ?) / ? AS INTEGER) AS slot, sum(ok), sum(failed), sum(bytes) FROM timeline GROUP BY slot";
  const found = db.all<[number, number, number, number]>(sql, first, step);
  return {
    step,
    moments: found.map(([slot, ok, failed, bytes]) => ({ second: first + slot * step, ok, failed, bytes })),
  };
}

export function rowsByWorker(db: Database): [worker: string, rows: number][] {
  return db.all<[string, number]>("SELECT name, rows FROM workers");
}

const MEASURED = `(SELECT host, json ->> '$.state.requests' AS requests, json ->> '$.state.busy' AS busy,
  json ->> '$.state.leastGap' AS gap, json ->> '$.state.peak' AS peak FROM host_states) WHERE requests > 0`;

const ORDERS = { busiest: "requests DESC", slowest: "busy / requests DESC" };

export function hostHistories(db: Database, order: keyof typeof ORDERS, limit: number): HostHistory[] {
  const sql = `SELECT name, address, rows, requests, busy, gap, peak
    FROM (SELECT * FROM ${MEASURED} ORDER BY ${ORDERS[order]} LIMIT ?) CROSS JOIN hosts ON id = host ORDER BY ${ORDERS[order]}`;
  const found = db.all<[string, string | null, number, number, number, number, number]>(sql, limit);
  return found.map(([host, address, rows, requests, busy, leastGap, peak]) => ({
    host,
    address,
    rows,
    requests,
    meanTime: busy / requests,
    leastGap,
    peak,
  }));
}

export function extremes(db: Database): { hosts: number; leastGap: number | null; peak: number | null } {
  const sql = `SELECT count(*), min(iif(gap < 0, NULL, gap)), max(peak) FROM ${MEASURED}`;
  const [[hosts, leastGap, peak]] = db.all(sql) as [[number, number | null, number | null]];
  return { hosts, leastGap, peak };
}
