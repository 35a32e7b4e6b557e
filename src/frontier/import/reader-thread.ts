/** The thread that parses lists, and names and hashes their rows. */

import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { Checksums } from "../../lists/checksums.js";
import { SitemapIndex } from "../../lists/errors.js";
import { checkSources, type Listener, readList } from "../../lists/index.js";
import { sampled } from "../../lists/sample.js";
import { toPlain } from "../../model/errors.js";
import { Condition } from "../../runtime/condition.js";
import { toFlat } from "../../runtime/flat.js";
import type { RowFilter } from "../db/row-filter.js";
import { Batcher } from "./batcher.js";
import { NEW_ROW, prepareRow } from "./prepare.js";
import { type FromReader, QUERYING, type ReaderStart, type ToReader } from "./reader-messages.js";

/** Batches that may wait for the frontier. */
const AHEAD = 2;

const port = parentPort as MessagePort;
const post = (message: FromReader): void => port.postMessage(message);
const { naming, querying } = workerData as ReaderStart;
const filters = new Map<string, RowFilter>();
let untaken = 0;
const taken = new Condition();

/** Runs a query, unless the thread is about to be ended. */
function guarded<Value>(query: () => Value): Value {
  if (Atomics.compareExchange(querying, 0, QUERYING.no, QUERYING.yes) === QUERYING.never)
    throw new Error("the reader is closed");
  try {
    return query();
  } finally {
    Atomics.store(querying, 0, QUERYING.no);
  }
}

async function filterFor(where: string | undefined): Promise<RowFilter | undefined> {
  if (where !== undefined && !filters.has(where)) {
    const { RowFilter } = await import("../db/row-filter.js");
    filters.set(
      where,
      guarded(() => new RowFilter(where)),
    );
  }
  return filters.get(where ?? "");
}

async function read({ source, options, skip, checksums }: ToReader & { kind: "read" }): Promise<void> {
  const batcher = new Batcher((rows) => {
    untaken++;
    post({
      kind: "rows",
      rows: toFlat(
        rows.map((row) => prepareRow(row, naming)),
        NEW_ROW,
      ),
    });
  });
  const listener: Listener = {
    detected: (label, description) => post({ kind: "detected", label, description }),
    warn: (text) => post({ kind: "warning", text }),
  };
  const table = checksums && new Checksums(checksums);
  const filter = await filterFor(options.where);
  const counts = { read: 0, passed: 0 };
  let known = skip;
  try {
    for await (const rows of readList(source, options, listener, () => process.stdin)) {
      // Known rows too, so that their entries count as used.
      if (table) for (const row of rows) table.attach(row);
      const some = sampled(rows, options.sample);
      const wanted = filter ? guarded(() => filter.keepRows(some)) : some;
      counts.read += some.length;
      counts.passed += wanted.length;
      batcher.push(known > 0 ? wanted.slice(known) : wanted);
      known -= wanted.length;
      while (untaken >= AHEAD) await taken.wait();
    }
    const label = source.kind === "file" ? source.label : "standard input";
    if (counts.read > 0 && counts.passed === 0) listener.warn(`no row of ${label} passes --where`);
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
