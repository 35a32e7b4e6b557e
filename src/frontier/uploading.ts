/** Sets `--upload` up for a run. */
import { randomUUID } from "node:crypto";
import type { Settings } from "../settings/settings.js";
import type { PlacerHooks } from "../store/store.js";
import type { BucketPool } from "../store/upload/bucket-pool.js";
import { Uploader } from "../store/upload/uploader.js";
import type { Database } from "./db/database.js";
import { readFact, writeFact } from "./db/folder.js";
import { uploadQueue } from "./tables/uploads.js";

/** The way to buckets, and what the probe has found of the one to upload to. */
export interface Buckets {
  pool: BucketPool;
  obeysConditions: boolean;
}

export function makeUploader(
  db: Database,
  { upload: url, output, layout }: Settings,
  { pool, obeysConditions }: Buckets,
  hooks: Pick<PlacerHooks, "changed" | "fail">,
): Uploader | undefined {
  if (!url) return undefined;
  const known = readFact(db, "id");
  const owner = known ?? randomUUID();
  writeFact(db, "id", owner);
  if (!known) writeFact(db, "nothingUploaded", true);
  return new Uploader(pool, { output, url, owner, obeysConditions }, uploadQueue(db, layout), hooks);
}
