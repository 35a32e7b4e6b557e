/** A `--sync` or a `--refresh` that one run begins and a later one may finish. */
import type { Database } from "../db/database.js";
import { readFact, type SyncFact, writeFact } from "../db/folder.js";

export class Unfinished {
  constructor(readonly db: Database) {}

  get sync(): SyncFact | undefined {
    return readFact(this.db, "sync") ?? undefined;
  }

  beginSync(sync: SyncFact): void {
    writeFact(this.db, "sync", sync);
  }

  endSync(): void {
    writeFact(this.db, "sync", null);
  }

  get hasRefresh(): boolean {
    return typeof readFact(this.db, "refreshUpTo") === "number";
  }

  /** Gives the last result that is to be refreshed. Each one that is done gets a later sequence number. */
  beginRefresh(lastResult: number): number {
    const upTo = readFact(this.db, "refreshUpTo") ?? lastResult;
    writeFact(this.db, "refreshUpTo", upTo);
    return upTo;
  }

  /** Gives what `beginRefresh` gave, if there was a refresh. */
  endRefresh(): number | undefined {
    const upTo = readFact(this.db, "refreshUpTo") ?? undefined;
    if (upTo !== undefined) writeFact(this.db, "refreshUpTo", null);
    return upTo;
  }
}
