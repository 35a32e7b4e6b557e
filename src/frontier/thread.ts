/** The thread of the lists and the frontier, so that parsing, SQL and fsync never stretch a delay. */
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { checkSources } from "../lists/index.js";
import { diskHalt, isDiskFault, toPlain } from "../model/errors.js";
import { checkDisk } from "./db/disk.js";
import { openToChange } from "./db/folder.js";
import { Frontier } from "./frontier.js";
import type { FromFrontier, FrontierStart, ToFrontier } from "./messages.js";
import { readingOptions } from "./tables/lists.js";

const port = parentPort as MessagePort;
const start = workerData as FrontierStart;
const { settings } = start;
const post = (message: FromFrontier): void => port.postMessage(message);

async function run(): Promise<void> {
  // A list that cannot be used is named before the folder is touched.
  await checkSources(start.sources, readingOptions(settings));
  const folder = openToChange(settings.output);
  try {
    const refusal = checkDisk(settings.output);
    if (refusal) post({ kind: "warning", text: refusal });
    const frontier = new Frontier(folder.db, start, post);
    await new Promise<void>((resolve) => {
      port.on("message", (message: ToFrontier) => (message.kind === "stop" ? resolve() : frontier.hear(message)));
    });
    await frontier.close();
  } finally {
    folder.close();
  }
}

await run().catch((error: unknown) => {
  post({ kind: "failed", error: toPlain(isDiskFault(error) ? diskHalt(settings.output, error) : error) });
});
post({ kind: "closed" });
