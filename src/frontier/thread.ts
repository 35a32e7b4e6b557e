/** The frontier's thread, so that SQL and fsync never stretch a delay. */

import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { haltForDisk, toPlain } from "../model/errors.js";
import { bucketPool } from "../store/upload/bucket-pool.js";
import { checkDisk } from "./db/disk.js";
import { openToChange } from "./db/folder.js";
import { Frontier } from "./frontier.js";
import { ListReader } from "./import/reader.js";
import type { FromFrontier, FrontierStart, ToFrontier } from "./messages.js";
import { readingOptions } from "./tables/lists.js";

const port = parentPort as MessagePort;
const start = workerData as FrontierStart;
const { settings } = start;
const post = (message: FromFrontier): void => port.postMessage(message);

const reader = new ListReader(settings, start.sources);
const pool = bucketPool(settings.threads);

async function run(): Promise<void> {
  // A list that cannot be used is named before the folder is touched.
  await reader.check(start.sources, readingOptions(settings));
  const obeysConditions = settings.upload ? await pool.run("probe", settings.upload) : false;
  const folder = openToChange(settings.output);
  try {
    const refusal = checkDisk(settings.output);
    if (refusal) post({ kind: "warning", text: refusal });
    const frontier = new Frontier(folder.db, start, reader, { pool, obeysConditions }, post);
    await new Promise<void>((resolve) => {
      port.on("message", (message: ToFrontier) => (message.kind === "stop" ? resolve() : frontier.hear(message)));
    });
    await frontier.close();
  } finally {
    // No upload may go on once another run can have the folder.
    await pool.close();
    folder.close();
  }
}

await run().catch((error: unknown) => {
  post({ kind: "failed", error: toPlain(haltForDisk(settings.output, error)) });
});
await Promise.all([reader.close(), pool.close()]);
post({ kind: "closed" });
