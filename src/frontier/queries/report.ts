/** What the runs of a folder have recorded of themselves, for the report. */

import type { HostState } from "../../model/host.js";
import { DETAIL } from "../../model/result.js";
import type { Database } from "../db/database.js";

export interface Moment {
  /** Its place, in steps from the start. */
  slot: number;
  /** Unix time of its first result. */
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
  delays: HostState["delays"];
  /** The gap that it last had, where it had earned a shorter one or asked for a longer one. */
  pace: number | null;
}

/** The timeline with the seconds of running before each row. A row without results marks the start of a run. */
const RUNNING = `(SELECT *, sum(passed) OVER (ORDER BY second) - 1 AS elapsed FROM (
  SELECT *, iif(ok + failed = 0, 0, coalesce(second - lag(second) OVER (ORDER BY second), 1)) AS passed FROM timeline
)) WHERE ok + failed > 0`;

/** At most `points` sums, each over `step` seconds of running. Times without results have none. */
export function timeline(db: Database, points: number): { step: number; moments: Moment[]; end: number } {
  const [[elapsed, last]] = db.all(`SELECT max(elapsed), max(second) FROM ${RUNNING}`) as [[number, number]];
  const step = Math.ceil((elapsed + 1) / points);
  const sql = `SELECT CAST(elapsed / ? AS INTEGER) AS slot, min(second), sum(ok), sum(failed), sum(bytes)
    FROM ${RUNNING} GROUP BY slot`;
  const found = db.all<[number, number, number, number, number]>(sql, step);
  const moments = found.map(([slot, second, ok, failed, bytes]) => ({ slot, second, ok, failed, bytes }));
  return { step, moments, end: last + 1 };
}

export function rowsByWorker(db: Database): [worker: string, rows: number][] {
  return db.all<[string, number]>("SELECT name, rows FROM workers");
}

const MEASURED = `(SELECT host, json ->> '$.state.requests' AS requests, json ->> '$.state.busy' AS busy,
  json ->> '$.state.leastGap' AS gap, json ->> '$.state.peak' AS peak,
  json ->> '$.state.delays' AS delays, json ->> '$.state.pace' AS pace FROM host_states) WHERE requests > 0`;

const ORDERS = { busiest: "requests DESC", slowest: "busy / requests DESC" };

export function hostHistories(db: Database, order: keyof typeof ORDERS, limit: number): HostHistory[] {
  return histories(db, `ORDER BY ${ORDERS[order]} LIMIT ?`, limit, order);
}

/** Undefined for a host that has had no request. */
export function hostHistory(db: Database, host: number): HostHistory | undefined {
  return histories(db, "AND host = ?", host, "busiest")[0];
}

function histories(db: Database, choice: string, value: number, order: keyof typeof ORDERS): HostHistory[] {
  const sql = `SELECT name, address, rows, requests, busy, gap, peak, delays, pace
    FROM (SELECT * FROM ${MEASURED} ${choice}) CROSS JOIN hosts ON id = host ORDER BY ${ORDERS[order]}`;
  type Text = string | null;
  const found = db.all<[string, Text, number, number, number, number, number, Text, number | null]>(sql, value);
  return found.map(([host, address, rows, requests, busy, leastGap, peak, delays, pace]) => ({
    host,
    address,
    rows,
    requests,
    meanTime: busy / requests,
    leastGap,
    peak,
    pace,
    delays: delays ? (JSON.parse(delays) as HostState["delays"]) : undefined,
  }));
}

export function extremes(db: Database): { hosts: number; leastGap: number | null; peak: number | null } {
  const sql = `SELECT count(*), min(iif(gap < 0, NULL, gap)), max(peak) FROM ${MEASURED}`;
  const [[hosts, leastGap, peak]] = db.all(sql) as [[number, number | null, number | null]];
  return { hosts, leastGap, peak };
}

/** The message of such a row names the signal, and nothing that differs from row to row. */
export function countOptOuts(db: Database, host: number | undefined): [message: string, rows: number, hosts: number][] {
  const sql = `SELECT message, count(*), count(DISTINCT host) FROM results
    WHERE error IS NOT NULL AND error = 'opted_out' AND host = ifnull(?, host) GROUP BY 1 ORDER BY 2 DESC`;
  return db.all(sql, host ?? null);
}

/** About so many `ok` rows, spread evenly over the list. */
export function spreadRows(db: Database, count: number): number[] {
  const last = db.value<number>("SELECT max(row) FROM results") ?? 0;
  const sql = "SELECT row FROM results WHERE row > ? AND row <= ? AND status = 'ok' ORDER BY row LIMIT 1";
  const firstOf = (part: number) => db.value<number>(sql, (part * last) / count, ((part + 1) * last) / count) ?? [];
  return Array.from({ length: count }, (_, part) => firstOf(part)).flat();
}

/** The files that the most URLs gave, each with one of its rows. */
export function mostRepeated(db: Database, count: number): { row: number; urls: number; hosts: number }[] {
  const sql = `SELECT min(row), count(DISTINCT url), count(DISTINCT rows.host) FROM results CROSS JOIN rows ON id = row
    WHERE status = 'ok' GROUP BY details ->> ${DETAIL.sha256} HAVING count(DISTINCT url) > 1 ORDER BY 2 DESC, 1 LIMIT ?`;
  return db.all<[number, number, number]>(sql, count).map(([row, urls, hosts]) => ({ row, urls, hosts }));
}
