/** Lists as batches of prepared rows. Files and standard input are read on a thread of their own. */

import { on } from "node:events";
import { Worker } from "node:worker_threads";
import { Checksums, type SharedChecksums } from "../../lists/checksums.js";
import { argumentRow } from "../../lists/entries.js";
import type { ReadingOptions } from "../../lists/row.js";
import type { Source } from "../../lists/sources.js";
import type { PlainError } from "../../model/errors.js";
import { fromPlain } from "../../model/errors.js";
import type { Flat } from "../../runtime/flat.js";
import { fromFlat } from "../../runtime/flat.js";
import { threadArguments } from "../../runtime/threads.js";
import type { Naming, NewRow } from "./prepare.js";
import { NEW_ROW, prepareRow } from "./prepare.js";

export type ToReader =
  | { kind: "check"; sources: Source[]; options: ReadingOptions }
  /** The first `skip` rows are known already. */
  | { kind: "read"; source: Source; options: ReadingOptions; skip: number; checksums: SharedChecksums | undefined }
  | { kind: "taken" };

export type ListEvent =
  | { kind: "rows"; rows: NewRow[] }
  | { kind: "detected"; label: string; description: string }
  | { kind: "warning"; text: string };

export type FromReader =
  | Exclude<ListEvent, { kind: "rows" }>
  | { kind: "rows"; rows: Flat<NewRow> }
  | { kind: "done" }
  | { kind: "failed"; error: PlainError };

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
    if (sources.some(({ kind }) => kind === "file"))
      for await (const _ of this.#ask({ kind: "check", sources, options }));
  }

  /** The entries of the checksum file that these options name. */
  async checksums({ checksums: path }: ReadingOptions): Promise<Checksums | undefined> {
    if (path === undefined) return undefined;
    if (!this.#checksums.has(path)) this.#checksums.set(path, await Checksums.load(path));
    return this.#checksums.get(path);
  }

  async *read(source: Source, options: ReadingOptions, skip: number): AsyncGenerator<ListEvent> {
    const checksums = await this.checksums(options);
    if (source.kind !== "url")
      return yield* this.#ask({ kind: "read", source, options, skip, checksums: checksums?.shared });
    const row = argumentRow(source.url, options);
    checksums?.attach(row);
    if (skip === 0) yield { kind: "rows", rows: [prepareRow(row, this.#naming)] };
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
      if (message.kind === "failed") throw fromPlain(message.error);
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
