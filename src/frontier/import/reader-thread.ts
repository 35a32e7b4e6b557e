/** The thread that parses lists, and names and hashes their rows. */

import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { Checksums } from "../../lists/checksums.js";
import { SitemapIndex } from "../../lists/errors.js";
import { checkSources, type Listener, readList } from "../../lists/index.js";
import { sampled } from "../../lists/sample.js";
import { toPlain } from "../../model/errors.js";
import { Condition } from "../../runtime/condition.js";
import { toFlat } from "../../runtime/flat.js";
import { Batcher } from "./batcher.js";
import { type Naming, NEW_ROW, prepareRow } from "./prepare.js";
import type { FromReader, ToReader } from "./reader.js";

/** Batches that may wait for the frontier. */
const AHEAD = 2;

const port = parentPort as MessagePort;
const post = (message: FromReader): void => port.postMessage(message);
let untaken = 0;
const taken = new Condition();

async function read({ source, options, skip, checksums }: ToReader & { kind: "read" }): Promise<void> {
  const batcher = new Batcher((rows) => {
    untaken++;
    post({
      kind: "rows",
      rows: toFlat(
        rows.map((row) => prepareRow(row, workerData as Naming)),
        NEW_ROW,
      ),
    });
  });
  const listener: Listener = {
    detected: (label, description) => post({ kind: "detected", label, description }),
    warn: (text) => post({ kind: "warning", text }),
  };
  const table = checksums && new Checksums(checksums);
  let known = skip;
  try {
    for await (const rows of readList(source, options, listener, () => process.stdin)) {
      // Known rows too, so that their entries count as used.
      if (table) for (const row of rows) table.attach(row);
      const wanted = sampled(rows, options.sample);
      batcher.push(known > 0 ? wanted.slice(known) : wanted);
      known -= wanted.length;
      while (untaken >= AHEAD) await taken.wait();
    }
  } finally {
    batcher.flush();
  }
}

port.on("message", (message: ToReader) => {
  if (message.kind === "taken") {
    untaken--;
    return taken.notify();
  }
  (message.kind === "check" ? checkSources(message.sources, message.options) : read(message)).then(
    () => post({ kind: "done" }),
    (error: unknown) =>
      post({ kind: "failed", error: toPlain(error), sitemaps: error instanceof SitemapIndex ? error.urls : undefined }),
  );
});
