/** The frontier's tables, opened for a new run. */
import { delayOf } from "../settings/hosts.js";
import type { Settings } from "../settings/settings.js";
import { Aside } from "./aside.js";
import { Backlog, unqueueAll } from "./backlog.js";
import { Claims } from "./claims.js";
import type { Database } from "./database.js";
import { readFact, writeFact } from "./folder.js";
import { Hosts } from "./hosts.js";
import { Paths } from "./paths.js";
import { Queue } from "./queue.js";
import { Results } from "./results.js";
import { Rows } from "./rows.js";
import { Standings } from "./standings.js";
import { Tally } from "./tally.js";

export interface Tables {
  rows: Rows;
  claims: Claims;
  paths: Paths;
  hosts: Hosts;
  standings: Standings;
  queue: Queue;
  aside: Aside;
  backlog: Backlog;
  results: Results;
  tally: Tally;
}

/** What a request is taken to cost where hosts are ranked before any has answered. */
const ASSUMED_LATENCY = 100;

/** With `unqueue`, the fetches that earlier runs left in the queue wait in the backlog instead. */
export function openTables(db: Database, settings: Settings, unqueue: boolean): Tables {
  const run = (readFact(db, "run") ?? 0) + 1;
  writeFact(db, "run", run);
  if (unqueue) unqueueAll(db);
  // Relative to a host with the usual delay, so that stored ranks keep their order when that changes.
  const cost = (delay: number): number => Math.max(delay, ASSUMED_LATENCY / settings.perIp);
  const hosts = new Hosts(db, (name) => cost(delayOf(name, settings)) / cost(settings.delay));
  const standings = new Standings(db, run);
  standings.interrupt(hosts.restart());
  const rows = new Rows(db);
  const claims = new Claims(db, rows.count === 0);
  const results = new Results(db, rows, settings.perIp);
  return {
    rows,
    claims,
    paths: new Paths(claims),
    hosts,
    standings,
    queue: new Queue(db, settings.handler !== undefined || settings.redis !== undefined),
    aside: new Aside(db, hosts),
    backlog: new Backlog(db, results),
    results,
    tally: new Tally(db, settings.perIp),
  };
}
