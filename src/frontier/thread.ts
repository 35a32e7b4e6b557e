/** The frontier's thread, so that SQL and fsync never stretch a delay. */

import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { haltForDisk, toPlain } from "../model/errors.js";
import { bucketPool } from "../store/upload/bucket-pool.js";
import { checkDisk } from "./db/disk.js";
import { openToChange, recall } from "./db/folder.js";
import { RowFilter } from "./db/row-filter.js";
import { Frontier } from "./frontier.js";
import { ListReader } from "./import/reader.js";
import type { FromFrontier, FrontierStart, ToFrontier } from "./messages.js";
import { StopGate } from "./stop-gate.js";
import { readingOptions } from "./tables/lists.js";
import { freeFullDisk } from "./uploading.js";

const port = parentPort as MessagePort;
const { start, gate: gateState } = workerData as { start: FrontierStart; gate: Int32Array };
const gate = new StopGate(gateState);
const { settings } = start;
const post = (message: FromFrontier): void => port.postMessage(message);
const fail = (error: unknown): void => post({ kind: "failed", error: toPlain(haltForDisk(settings.output, error)) });

const reader = new ListReader(settings, start.sources);
const pool = bucketPool(settings.threads);

async function run(): Promise<void> {
  const { upload, output } = settings;
  if (settings.where !== undefined) new RowFilter(settings.where).close();
  const isOwnBucket = !!upload && recall(output)?.upload === upload;
  let obeys = { ifNoneMatch: false, ifMatch: false };
  // A list or a bucket that cannot be used is named before the folder is touched.
  const check = async (): Promise<void> => {
    await reader.check(start.sources, readingOptions(settings));
    if (upload)
      obeys = await pool.run("probe", upload, { atStart: isOwnBucket ? "own" : "new", deletes: settings.delete });
  };
  if (!(await gate.interruptibly(check))) return;
  if (isOwnBucket && !(await freeFullDisk(output, { pool, obeys }, gate))) return;
  const folder = openToChange(output);
  try {
    const refusal = checkDisk(output);
    if (refusal) post({ kind: "warning", text: refusal });
    const frontier = new Frontier(folder.db, start, reader, { pool, obeys }, post);
    await new Promise<void>((resolve) => {
      port.on("message", (message: ToFrontier) => (message.kind === "stop" ? resolve() : frontier.hear(message)));
    });
    await frontier.close();
  } catch (error) {
    // The first failure counts, and closing the pool makes the uploader fail too.
    fail(error);
  } finally {
    // No upload may go on once another run can have the folder.
    await pool.close();
    folder.close();
  }
}

await run().catch(fail);
await Promise.all([reader.close(), pool.close()]);
post({ kind: "closed" });
