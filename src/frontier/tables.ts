/** The frontier's tables, opened for a new run. */
import { delayOf } from "../settings/hosts.js";
import type { Settings } from "../settings/settings.js";
import type { Database } from "./db/database.js";
import { readFact, writeFact } from "./db/folder.js";
import { Claims } from "./tables/claims.js";
import { Deferred } from "./tables/deferred.js";
import { HostStates } from "./tables/host-states.js";
import { Hosts } from "./tables/hosts.js";
import { Paths } from "./tables/paths.js";
import { Queue } from "./tables/queue.js";
import { Requeue, unqueueAll } from "./tables/requeue.js";
import { Results } from "./tables/results.js";
import { Rows } from "./tables/rows.js";
import { Stats } from "./tables/stats.js";

export interface Tables {
  rows: Rows;
  claims: Claims;
  paths: Paths;
  hosts: Hosts;
  standings: HostStates;
  queue: Queue;
  aside: Deferred;
  backlog: Requeue;
  results: Results;
  tally: Stats;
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
  const standings = new HostStates(db, run);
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
    aside: new Deferred(db, hosts),
    backlog: new Requeue(db, results),
    results,
    tally: new Stats(db, settings.perIp),
  };
}
