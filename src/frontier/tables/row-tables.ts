/** The tables that rows go into. */

import type { Database } from "../db/database.js";
import { Claims } from "./claims.js";
import { Hosts } from "./hosts.js";
import { Paths } from "./paths.js";
import { Queue } from "./queue.js";
import { Requeue } from "./requeue.js";
import { Results } from "./results.js";
import { Rows } from "./rows.js";

export interface RowTables {
  rows: Rows;
  claims: Claims;
  paths: Paths;
  hosts: Hosts;
  queue: Queue;
  requeue: Requeue;
  results: Results;
}

/** With `withRow`, fetches carry their rows' other columns. */
export function openRowTables(db: Database, withRow: boolean): RowTables {
  const rows = new Rows(db);
  const claims = new Claims(db, rows.count);
  const results = new Results(db, rows);
  const [hosts, queue] = [new Hosts(db), new Queue(db, rows, withRow)];
  return { rows, claims, paths: new Paths(claims), hosts, queue, requeue: new Requeue(db, results), results };
}
