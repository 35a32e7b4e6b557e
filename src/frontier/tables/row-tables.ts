/** The tables that rows go into. */

import type { Database } from "../db/database.js";
import { Archives } from "./archives.js";
import { Claims } from "./claims.js";
import { Hosts } from "./hosts.js";
import { Paths } from "./paths.js";
import { Queue } from "./queue.js";
import { Requeue } from "./requeue.js";
import { Results } from "./results.js";
import { Rows } from "./rows.js";
import { Unmatched } from "./unmatched.js";

export interface RowTables {
  rows: Rows;
  claims: Claims;
  paths: Paths;
  hosts: Hosts;
  queue: Queue;
  requeue: Requeue;
  results: Results;
  archives: Archives;
  unmatched: Unmatched;
}

/** With `withRow`, fetches carry their rows' other columns. */
export function openRowTables(db: Database, withRow: boolean): RowTables {
  const rows = new Rows(db);
  const claims = new Claims(db, rows.count);
  const results = new Results(db, rows);
  const [hosts, queue] = [new Hosts(db), new Queue(db, rows, withRow)];
  const [paths, requeue] = [new Paths(claims), new Requeue(db, results)];
  return {
    rows,
    claims,
    paths,
    hosts,
    queue,
    requeue,
    results,
    archives: new Archives(db),
    unmatched: new Unmatched(db),
  };
}
