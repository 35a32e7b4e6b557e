/** Sets `--upload` up for a run. */
import { randomUUID } from "node:crypto";
import { inParallel } from "../runtime/parallel.js";
import type { Settings } from "../settings/settings.js";
import { clearTemporary } from "../store/recovery.js";
import type { BucketPool } from "../store/upload/bucket-pool.js";
import type { Conditions, Destination } from "../store/upload/destination.js";
import type { Database } from "./db/database.js";
import { isNearlyFull } from "./db/disk.js";
import { readFact, requireRun, takeLock, writeFact } from "./db/folder.js";
import type { StopGate } from "./stop-gate.js";
import { uploadQueue } from "./tables/uploads.js";

/** What is moved to free a full disk: enough for the state even where each file has one block. */
const TO_FREE = { items: 4096, atOnce: 4 };

/** The way to buckets, and what the probe has found of the one to upload to. */
export interface Buckets {
  pool: BucketPool;
  obeys: Conditions;
}

/** The first run with a bucket gives the folder its id. */
export function destinationOf(
  db: Database,
  { upload: url, output }: Settings,
  { obeys }: Buckets,
): Destination | undefined {
  if (!url) return undefined;
  const known = readFact(db, "id");
  const owner = known ?? randomUUID();
  writeFact(db, "id", owner);
  if (!known) writeFact(db, "nothingUploaded", true);
  return { output, url, owner, obeys };
}

/**
 * A run cannot begin without writing its state. So on a full disk, what waits is moved first, with nothing recorded: the
 * uploader then finds it in the bucket, as after a kill. Returns false after a stop.
 */
export async function freeFullDisk(output: string, { pool, obeys }: Buckets, gate: StopGate): Promise<boolean> {
  const lock = takeLock(output);
  try {
    if (!isNearlyFull(output)) return true;
    clearTemporary(output);
    const db = requireRun(output);
    const [owner, { upload: url, layout = "tree" } = {}] = [readFact(db, "id"), readFact(db, "remembered")];
    const items = uploadQueue(db, layout).take(TO_FREE.items);
    db.close();
    if (!url || !owner) return true;
    const to = { output, url, owner, obeys };
    return await gate.interruptibly(() =>
      inParallel(items.values(), TO_FREE.atOnce, ({ files }) => pool.run("move", to, files)),
    );
  } finally {
    lock.close();
  }
}
