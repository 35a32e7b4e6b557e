/**
 * Writes a folder's `ok` rows as new archives, on all cores. The same rows and options give the same archives, so a
 * repack that was stopped only has to leave out those that it has.
 */

import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join, resolve, sep } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { requireRun, takeLock } from "../../frontier/db/folder.js";
import { lastRow } from "../../frontier/queries/repack.js";
import { ResultFilter } from "../../frontier/queries/result-filter.js";
import { diskHalt, isDiskFault, isSystemError, messageOf, UsageError } from "../../model/errors.js";
import { DATABASE, STATE } from "../../model/places.js";
import { inParallel } from "../../runtime/parallel.js";
import { TaskPool } from "../../runtime/task-pool.js";
import { showBytes } from "../../runtime/units.js";
import { parseValue } from "../../settings/settings.js";
import { objectsOf, PARQUET_TYPE } from "../../store/archives/archive.js";
import { writeText } from "../../store/archives/sidecars.js";
import { type Schema, widen } from "../../store/column-types.js";
import type * as RepackTasks from "../../tasks/repack.js";
import { REPACK_OPTIONS, type Repacking, type RepackOptions } from "./options.js";
import { ordered } from "./order.js";
import { Selection } from "./selection.js";
import { RepackUploads } from "./uploads.js";

/** Rows in one task of the first pass. */
const SCANNED_AT_ONCE = 20_000;

/** A file goes into Parquet as one value, so all of it is in memory, several times over. */
const LARGEST_IN_PARQUET = 128 << 20;

/** Threads that write Parquet stay within this together. One takes about `times` its largest file, or its row group. */
const PARQUET_MEMORY = { all: 2e9, times: 6, rowGroup: 16 << 20 };

/** What an unfinished repack was asked for. */
const MARKER = `${STATE}/repack.json`;

type Pool = TaskPool<typeof RepackTasks>;

/** All that decides what the archives hold, and where they go. */
interface Asked extends Pick<RepackOptions, "seed" | "where" | "upload"> {
  unique: boolean;
  shardSize: number;
  shardDigits: number;
  /** Undefined for tar, as the marker of an older release has it. */
  format: "parquet" | undefined;
}

export async function repack(folder: string, options: RepackOptions): Promise<Repacking> {
  const job = new Repack(resolve(folder), options);
  try {
    return await job.run();
  } catch (error) {
    options.signal?.throwIfAborted();
    if (isDiskFault(error)) throw diskHalt(options.output, error);
    throw isSystemError(error) ? new UsageError(`cannot repack: ${messageOf(error)}`) : error;
  }
}

class Repack {
  readonly #source: string;
  readonly #output: string;
  readonly #options: RepackOptions;
  readonly #threads: number;
  readonly #asked: Asked;
  readonly #uploads: RepackUploads | undefined;
  readonly #progress: Repacking = { rows: 0, scannedRows: 0, totalSamples: 0, samples: 0, archives: 0, repeats: 0 };
  readonly #stop = new Int32Array(new SharedArrayBuffer(4));
  #hasPictures = false;
  #largest = 0;

  constructor(source: string, options: RepackOptions) {
    const parsed = <Name extends keyof typeof REPACK_OPTIONS>(name: Name, otherwise?: unknown) => {
      const { kind, default: usual } = REPACK_OPTIONS[name] as {
        kind: (typeof REPACK_OPTIONS)[Name]["kind"];
        default?: unknown;
      };
      return parseValue<unknown>(name, kind, options[name] ?? usual ?? otherwise) as NonNullable<RepackOptions[Name]>;
    };
    if (options.output === undefined) throw new UsageError("name the folder for the new archives with -o");
    if (options.seed !== undefined && !options.shuffle) throw new UsageError("--seed needs --shuffle");
    this.#source = source;
    this.#output = resolve(parsed("output"));
    this.#options = options;
    this.#threads = parsed("threads", availableParallelism());
    const seed = parsed("shuffle") ? parsed("seed") : undefined;
    this.#asked = {
      seed,
      unique: parsed("unique"),
      shardSize: parsed("shardSize"),
      shardDigits: parsed("shardDigits"),
      upload: options.upload === undefined ? undefined : parsed("upload"),
      where: options.where === undefined ? undefined : parsed("where"),
      format: parsed("format") === "parquet" ? "parquet" : undefined,
    };
    this.#uploads = this.#asked.upload ? new RepackUploads(this.#output, this.#asked.upload, this.#threads) : undefined;
  }

  async run(): Promise<Repacking> {
    await this.#checkSource();
    this.#checkOutput();
    mkdirSync(join(this.#output, STATE), { recursive: true });
    const lock = takeLock(this.#output);
    const pool: Pool = new TaskPool("repack", { minThreads: this.#threads, maxThreads: this.#threads });
    // Ending a thread in the middle of a query would abort the process, so the tasks stop by themselves.
    const stop = (): void => this.#stopTasks();
    this.#options.signal?.addEventListener("abort", stop);
    try {
      await this.#uploads?.open();
      const { selection, schema } = await this.#select(pool);
      this.#mark(selection);
      await this.#pack(pool, selection, schema);
    } finally {
      this.#options.signal?.removeEventListener("abort", stop);
      await Promise.all([pool.close(), this.#uploads?.close()]);
      lock.close();
    }
    rmSync(join(this.#output, STATE), { recursive: true });
    return this.#progress;
  }

  async #checkSource(): Promise<void> {
    const { where } = this.#asked;
    const filter = where === undefined ? undefined : new ResultFilter(where);
    const db = requireRun(this.#source);
    try {
      this.#progress.rows = lastRow(db);
      for (const _ of filter?.requireColumns(db) ?? []) await nextTurn(undefined, { signal: this.#options.signal });
    } finally {
      filter?.close();
      db.close();
    }
  }

  #checkOutput(): void {
    const output = this.#output;
    if ((output + sep).startsWith(this.#source + sep))
      throw new UsageError(`-o ${output} must lie outside ${this.#source}, which stays as it is`);
    const isEmpty = !existsSync(output) || readdirSync(output).every((name) => name === STATE);
    if (existsSync(join(output, DATABASE)) || !(isEmpty || existsSync(join(output, MARKER))))
      throw new UsageError(`-o ${output} must be empty, or hold a repack that is not finished`);
  }

  async #select(pool: Pool): Promise<{ selection: Selection; schema: Schema }> {
    const [progress, { unique, where, format }] = [this.#progress, this.#asked];
    const selection = new Selection(progress.rows, join(this.#output, STATE, "hashes"));
    const schemas = new Map<string, { first: number; schema: Schema }>();
    let found = 0;
    const firsts = Array.from(
      { length: Math.ceil(progress.rows / SCANNED_AT_ONCE) },
      (_, n) => n * SCANNED_AT_ONCE + 1,
    );
    await this.#onThreads(this.#threads, firsts.values(), async (first) => {
      const count = Math.min(SCANNED_AT_ONCE, progress.rows - first + 1);
      const { rows, hashes, schema, hasPictures, largest } = await pool.run("scan", {
        source: this.#source,
        first,
        count,
        withHashes: unique,
        where,
      });
      if (format && largest.bytes > LARGEST_IN_PARQUET) {
        throw new UsageError(
          `row ${largest.row} has ${showBytes(largest.bytes)}, but files over ${showBytes(LARGEST_IN_PARQUET)} cannot be stored in Parquet: ` +
            `add --where 'bytes <= ${LARGEST_IN_PARQUET}', or use --format tar`,
        );
      }
      this.#hasPictures ||= hasPictures;
      this.#largest = Math.max(this.#largest, largest.bytes);
      if (unique) selection.offer(rows, hashes);
      else for (const row of rows) selection.add(row);
      const key = JSON.stringify([...schema]);
      schemas.set(key, { first: Math.min(first, schemas.get(key)?.first ?? first), schema });
      found += rows.length;
      progress.scannedRows += count;
    });
    for (const _ of selection.addFirsts()) await nextTurn(undefined, { signal: this.#options.signal });
    Object.assign(progress, { totalSamples: selection.size, repeats: found - selection.size });
    // In row order, so that the columns' order does not depend on timing.
    const inOrder = [...schemas.values()].sort((a, b) => a.first - b.first);
    return { selection, schema: inOrder.reduce((all: Schema, { schema }) => widen(all, schema), new Map()) };
  }

  #mark({ fingerprint }: Selection): void {
    const path = join(this.#output, MARKER);
    const text = JSON.stringify({ source: this.#source, ...this.#asked, fingerprint });
    if (!existsSync(path)) return writeText({ path, temporary: `${path}.new` }, text);
    if (readFileSync(path, "utf8") === text) return;
    throw new UsageError(
      `${this.#output} holds an unfinished repack of other rows or with other options: give the same command, or empty it`,
    );
  }

  async #pack(pool: Pool, selection: Selection, schema: Schema): Promise<void> {
    const [progress, { seed, shardSize, shardDigits, format = "tar" }] = [this.#progress, this.#asked];
    function* archives(): Generator<{ name: string; rows: number[] }> {
      const rows: number[] = [];
      let number = 0;
      const next = () => ({ name: `${String(number++).padStart(shardDigits, "0")}.${format}`, rows: rows.splice(0) });
      for (const row of ordered(progress.rows, seed))
        if (selection.has(row) && rows.push(row) === shardSize) yield next();
      if (rows.length > 0) yield next();
    }
    const { all, times, rowGroup } = PARQUET_MEMORY;
    const room = format === "parquet" ? Math.floor(all / (times * (this.#largest + rowGroup))) : Infinity;
    await this.#onThreads(Math.min(this.#threads, room), archives(), async ({ name, rows }) => {
      const task = {
        source: this.#source,
        output: this.#output,
        name,
        rows,
        schema,
        hasPictures: this.#hasPictures,
        stop: this.#stop,
      };
      const path = join(this.#output, name);
      if (!existsSync(path) && !this.#uploads?.has(name)) await pool.run("pack", task);
      this.#options.signal?.throwIfAborted();
      if (existsSync(path))
        await this.#uploads?.move(
          name,
          format === "tar" ? objectsOf(name) : [{ path: name, contentType: PARQUET_TYPE }],
        );
      progress.samples += rows.length;
      progress.archives++;
    });
  }

  /** A failure stops the other tasks too. */
  #onThreads<Item>(threads: number, items: Iterator<Item>, work: (item: Item) => Promise<void>): Promise<void> {
    const step = async (item: Item): Promise<void> => {
      this.#options.signal?.throwIfAborted();
      await work(item);
      this.#options.onProgress?.({ ...this.#progress });
    };
    return inParallel(items, threads, step, () => this.#stopTasks());
  }

  #stopTasks(): void {
    Atomics.store(this.#stop, 0, 1);
    this.#uploads?.close();
  }
}
