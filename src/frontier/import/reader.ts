/** Lists as batches of prepared rows. Files and standard input are read on a thread of their own. */

import { on } from "node:events";
import { Worker } from "node:worker_threads";
import { Checksums, type SharedChecksums } from "../../lists/checksums.js";
import { argumentRow } from "../../lists/entries.js";
import { expand } from "../../lists/expand.js";
import { templateColumns } from "../../lists/naming.js";
import type { ReadingOptions } from "../../lists/row.js";
import { sampled } from "../../lists/sample.js";
import type { FileSource, Source } from "../../lists/sources.js";
import { fromPlain, type PlainError } from "../../model/errors.js";
import type { Row } from "../../model/row.js";
import { type Flat, fromFlat } from "../../runtime/flat.js";
import { threadArguments } from "../../runtime/threads.js";
import { type Naming, NEW_ROW, type NewRow, prepareRow } from "./prepare.js";

export type ToReader =
  | { kind: "check"; sources: Source[]; options: ReadingOptions }
  /** The first `skip` rows are known already. */
  | {
      kind: "read";
      source: FileSource | { kind: "stdin" };
      options: ReadingOptions;
      skip: number;
      checksums: SharedChecksums | undefined;
    }
  | { kind: "taken" };

export type ListEvent =
  | { kind: "rows"; rows: NewRow[] }
  | { kind: "detected"; label: string; description: string }
  | { kind: "warning"; text: string }
  /** The list is a sitemap index, which is to be followed. */
  | { kind: "index"; sitemaps: string[] };

export type FromReader =
  | Exclude<ListEvent, { kind: "rows" }>
  | { kind: "rows"; rows: Flat<NewRow> }
  | { kind: "done" }
  | { kind: "failed"; error: PlainError; sitemaps: string[] | undefined };

/** URLs of a range in one batch. */
const EXPANDED_AT_ONCE = 1024;

/** Large enough that most of a batch of rows dies young. */
const RESOURCE_LIMITS = { maxYoungGenerationSizeMb: 12 };

export class ListReader {
  readonly #naming: Naming;
  readonly #hasStdin: boolean;
  /** By path. Each is read once, as it may be a pipe. */
  readonly #checksums = new Map<string, Checksums>();
  #thread: Worker | undefined;

  constructor({ layout, images }: Naming, sources: Source[]) {
    this.#naming = { layout, images };
    this.#hasStdin = sources.some(({ kind }) => kind === "stdin");
  }

  /** Finds out, without reading them through, whether the files can be used. */
  async check(sources: Source[], options: ReadingOptions): Promise<void> {
    await this.checksums(options);
    if (sources.some(({ kind }) => kind === "url"))
      templateColumns([], { label: "a URL that is not given with -i is no list, and", options });
    if (options.expand) for (const source of sources) if ("url" in source) expand(source.url);
    if (sources.some(({ kind }) => kind === "file"))
      for await (const _ of this.#ask({ kind: "check", sources, options }));
  }

  /** The entries of the checksum file that these options name. */
  async checksums({ checksums: path }: ReadingOptions): Promise<Checksums | undefined> {
    if (path === undefined) return undefined;
    if (!this.#checksums.has(path)) this.#checksums.set(path, await Checksums.load(path));
    return this.#checksums.get(path);
  }

  async *read(
    source: Exclude<Source, { kind: "remote" }>,
    options: ReadingOptions,
    skip: number,
  ): AsyncGenerator<ListEvent> {
    const checksums = await this.checksums(options);
    if (source.kind !== "url")
      return yield* this.#ask({ kind: "read", source, options, skip, checksums: checksums?.shared });
    let rows: Row[] = [];
    const batch = (): ListEvent => {
      for (const row of rows) checksums?.attach(row);
      return { kind: "rows", rows: rows.splice(0).map((row) => prepareRow(row, this.#naming)) };
    };
    // With a sample, the count of known rows does not tell where to go on. Repeats are dropped anyway.
    for (const url of options.expand ? expand(source.url, options.sample ? 0 : skip) : [source.url].slice(skip)) {
      if (rows.push(argumentRow(url, options)) < EXPANDED_AT_ONCE) continue;
      rows = sampled(rows, options.sample);
      yield batch();
    }
    rows = sampled(rows, options.sample);
    yield batch();
  }

  /** Ends its thread, and any reading. */
  async close(): Promise<void> {
    const thread = this.#thread;
    this.#thread = undefined;
    if (thread?.stdin) process.stdin.unpipe(thread.stdin);
    await thread?.terminate();
  }

  async *#ask(question: ToReader): AsyncGenerator<ListEvent> {
    this.#thread ??= this.#start();
    const thread = this.#thread;
    thread.postMessage(question);
    for await (const [message] of on(thread, "message", { close: ["exit"] } as object) as AsyncIterable<[FromReader]>) {
      if (message.kind === "done") return;
      if (message.kind === "failed") {
        const follows = question.kind === "read" && question.source.kind === "file" && question.source.follow;
        if (!follows || !message.sitemaps) throw fromPlain(message.error);
        return yield { kind: "index", sitemaps: message.sitemaps };
      }
      if (message.kind === "rows") thread.postMessage({ kind: "taken" } satisfies ToReader);
      yield message.kind === "rows" ? { kind: "rows", rows: fromFlat(message.rows, NEW_ROW) } : message;
    }
  }

  #start(): Worker {
    const options = {
      workerData: this.#naming,
      stdin: this.#hasStdin,
      resourceLimits: RESOURCE_LIMITS,
      ...threadArguments(),
    };
    const thread = new Worker(new URL("./reader-thread.js", import.meta.url), options);
    if (thread.stdin) process.stdin.pipe(thread.stdin);
    return thread;
  }
}
