import type { ErrorCount, HostCount } from "../frontier/queries/status.js";
import type { Totals } from "../model/result.js";

export interface FolderStatus extends Totals {
  /** The most common errors, and the hosts with the most rows left. */
  errors: ErrorCount[];
  hosts: HostCount[];
  /** Whether some rows failed with a temporary error, which the next run tries again, and some with a lasting one. */
  failures: { temporary: boolean; lasting: boolean };
  /** Lists that have not been read to their end. Their other rows are not in the counts. */
  unread: string[];
  /** The folder's bucket, and the files or archives that are not in it yet. */
  upload: { url: string; items: number; bytes: number } | null;
}

const SHOWN = { errors: 10, hostsOfError: 3, hosts: 10 };

/** What an output folder holds. It works during a run. */
export async function status(output: string): Promise<FolderStatus> {
  const [{ requireRun }, overview, { readTotals }] = await Promise.all([
    import("../frontier/db/folder.js"),
    import("../frontier/queries/status.js"),
    import("../frontier/tables/results.js"),
  ]);
  const [{ readFact }, { notUploaded }] = await Promise.all([
    import("../frontier/db/folder.js"),
    import("../frontier/tables/uploads.js"),
  ]);
  const db = requireRun(output);
  try {
    const { upload: url, layout = "tree" } = readFact(db, "remembered") ?? {};
    return {
      ...readTotals(db),
      errors: overview.topErrors(db, SHOWN.errors, SHOWN.hostsOfError),
      hosts: overview.topHosts(db, SHOWN.hosts),
      failures: overview.kindsOfFailure(db),
      unread: overview.unreadLists(db),
      upload: url ? { url, ...notUploaded(db, layout) } : null,
    };
  } finally {
    db.close();
  }
}
