import { type JoinerStatus, joinersOf } from "../cluster/marker.js";
import type { ErrorCount, HostCount } from "../frontier/queries/status.js";
import { STATUSES, type Totals } from "../model/result.js";

export interface FolderStatus extends Totals {
  /** The most common errors, and the hosts with the most rows left. */
  errors: ErrorCount[];
  hosts: HostCount[];
  /** How many causes there are, with those that `errors` leaves out. */
  causes?: number;
  /** With the option `host`: the requests that it has had, over all runs. */
  requests?: number;
  /** With the option `host`: the seconds between its requests, if it last had another gap than its delay. */
  pace?: number;
  /** Whether some rows failed with a temporary error, which the next run tries again, and some with a lasting one. */
  failures: { temporary: boolean; lasting: boolean };
  /** Lists that have not been read to their end. Their other rows are not in the counts. */
  unread: string[];
  /** The folder's bucket, and the files or archives that are not in it yet. */
  upload: { url: string; items: number; bytes: number } | null;
  /** While a run with `redis` goes on. */
  joiners?: JoinerStatus[] | undefined;
}

export interface StatusOptions {
  /** Count this host's rows alone. */
  host?: string | undefined;
}

const SHOWN = { errors: 10, hostsOfError: 3, hosts: 10 };

/** What an output folder holds. It works during a run. */
export async function status(output: string, options: StatusOptions = {}): Promise<FolderStatus> {
  const [{ requireRun }, overview, { hostHistory }, { readTotals }] = await Promise.all([
    import("../frontier/db/folder.js"),
    import("../frontier/queries/status.js"),
    import("../frontier/queries/report.js"),
    import("../frontier/tables/results.js"),
  ]);
  const [{ readFact }, { notUploaded }] = await Promise.all([
    import("../frontier/db/folder.js"),
    import("../frontier/tables/uploads.js"),
  ]);
  const db = requireRun(output);
  try {
    const { upload: url, layout = "tree" } = readFact(db, "remembered") ?? {};
    const host = options.host === undefined ? undefined : overview.requireHost(db, options.host);
    const totals = host ? overview.hostTotals(db, host.id) : readTotals(db);
    const history = host && hostHistory(db, host.id);
    const errors = overview.countErrors(db, SHOWN.hostsOfError, host?.id);
    const joiners = joinersOf(output);
    const rows = STATUSES.reduce((sum, name) => sum + totals[name], 0);
    return {
      ...totals,
      ...(host && { requests: history?.requests ?? 0 }),
      ...(typeof history?.pace === "number" && { pace: history.pace / 1000 }),
      errors: errors.slice(0, SHOWN.errors),
      causes: errors.length,
      hosts: host ? [{ host: host.name, rows, pending: totals.pending }] : overview.topHosts(db, SHOWN.hosts),
      failures: overview.kindsOfFailure(db, host?.id),
      unread: overview.unreadLists(db),
      upload: url ? { url, ...notUploaded(db, layout) } : null,
      ...(joiners && { joiners }),
    };
  } finally {
    db.close();
  }
}
