/** Lists as batches of prepared rows. Files and standard input are read on a thread of their own. */

import { on } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { Checksums } from "../../lists/checksums.js";
import { argumentRow, COMMAND_LINE } from "../../lists/entries.js";
import { expand } from "../../lists/expand.js";
import { templateColumns } from "../../lists/naming.js";
import type { ReadingOptions } from "../../lists/row.js";
import { sampled } from "../../lists/sample.js";
import type { Source } from "../../lists/sources.js";
import { whereCells } from "../../lists/where.js";
import { fromPlain } from "../../model/errors.js";
import type { Row } from "../../model/row.js";
import { fromFlat } from "../../runtime/flat.js";
import { threadArguments } from "../../runtime/threads.js";
import { RowFilter } from "../db/row-filter.js";
import { type Naming, NEW_ROW, prepareRow } from "./prepare.js";
import { type FromReader, type ListEvent, QUERYING, type ReaderStart, type ToReader } from "./reader-messages.js";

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
  #querying: Int32Array = new Int32Array();

  constructor({ layout, images }: Naming, sources: Source[]) {
    this.#naming = { layout, images };
    this.#hasStdin = sources.some(({ kind }) => kind === "stdin");
  }

  /** Finds out, without reading them through, whether the files can be used. */
  async check(sources: Source[], options: ReadingOptions): Promise<void> {
    await this.checksums(options);
    if (sources.some(({ kind }) => kind === "url"))
      for (const check of [templateColumns, whereCells])
        check([], { label: "a URL that is not given with -i is no list, and", options });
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
    const rows: Row[] = [];
    const filter = options.where === undefined ? undefined : new RowFilter(options.where);
    const addCells = whereCells([], { label: COMMAND_LINE, options });
    const batch = (): ListEvent => {
      for (const row of rows) addCells?.(row);
      const some = sampled(rows.splice(0), options.sample);
      const wanted = filter?.keepRows(some) ?? some;
      for (const row of wanted) checksums?.attach(row);
      return { kind: "rows", rows: wanted.map((row) => prepareRow(row, this.#naming)) };
    };
    // Where only some are taken, the count of known rows does not tell where to go on. Repeats are dropped anyway.
    const start = options.sample || filter ? 0 : skip;
    for (const url of options.expand ? expand(source.url, start) : [source.url].slice(skip))
      if (rows.push(argumentRow(url, options)) >= EXPANDED_AT_ONCE) yield batch();
    yield batch();
    filter?.close();
  }

  /** Ends its thread, and any reading. */
  async close(): Promise<void> {
    const thread = this.#thread;
    this.#thread = undefined;
    if (thread?.stdin) process.stdin.unpipe(thread.stdin);
    while (thread && Atomics.compareExchange(this.#querying, 0, QUERYING.no, QUERYING.never) === QUERYING.yes)
      await sleep(1);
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
    this.#querying = new Int32Array(new SharedArrayBuffer(4));
    const options = {
      workerData: { naming: this.#naming, querying: this.#querying } satisfies ReaderStart,
      stdin: this.#hasStdin,
      resourceLimits: RESOURCE_LIMITS,
      ...threadArguments(),
    };
    const thread = new Worker(new URL("./reader-thread.js", import.meta.url), options);
    if (thread.stdin) process.stdin.pipe(thread.stdin);
    return thread;
  }
}
