/** The tasks of `repack`: finding the `ok` rows and their columns, and writing one archive. */

import { createHash } from "node:crypto";
import { closeSync, openSync, readSync, renameSync } from "node:fs";
import { join } from "node:path";
import { requireRun } from "../frontier/db/folder.js";
import { type StoredSample, samplesOf } from "../frontier/queries/repack.js";
import { ResultFilter } from "../frontier/queries/result-filter.js";
import { HaltError, UsageError } from "../model/errors.js";
import { STATE } from "../model/places.js";
import type { Result } from "../model/result.js";
import { signalOf } from "../runtime/abort.js";
import { quoted } from "../runtime/units.js";
import { finalPaths } from "../store/archives/archive.js";
import { memberName } from "../store/archives/sample.js";
import { statsText, widenBy, writeParquet, writeText } from "../store/archives/sidecars.js";
import { TAR } from "../store/archives/tar.js";
import { endArchive, writeFraming } from "../store/archives/writing.js";
import { HEAD_BYTES } from "../store/body.js";
import type { Schema } from "../store/column-types.js";
import { DatasetFile } from "../store/dataset.js";
import { writeAt } from "../store/file-writer.js";
import { sniff } from "../store/sniff.js";
import { isPictureType, mayBePicture, StoredSamples } from "./samples.js";

export interface ScanTask {
  source: string;
  first: number;
  count: number;
  withHashes: boolean;
  where: string | undefined;
}

export interface Scanned {
  rows: number[];
  hashes: string[];
  schema: Schema;
  hasPictures: boolean;
  largest: { row: number; bytes: number };
}

/** Once `stop` is 1, the task ends without an archive. */
export interface PackTask {
  source: string;
  output: string;
  name: string;
  rows: number[];
  schema: Schema;
  hasPictures: boolean;
  stop: Int32Array;
}

/** As a halt, it is not taken for a download that has broken off. */
const STOPPED = new HaltError("stopped");

/** Results that `--where` judges at once. Their columns can be large. */
const JUDGED_AT_ONCE = 64;

/** A thread serves one repack. */
let db: ReturnType<typeof requireRun> | undefined;
let filter: ResultFilter | undefined;
let stored: StoredSamples | undefined;

export function scan({ source, first, count, withHashes, where }: ScanTask): Scanned {
  db ??= requireRun(source);
  if (where !== undefined) filter ??= new ResultFilter(where);
  const found: Scanned = { rows: [], hashes: [], schema: new Map(), hasPictures: false, largest: { row: 0, bytes: 0 } };
  const add = (results: Result[]): void => {
    for (const result of filter?.keep(results) ?? results) {
      const [row, bytes] = [result.row, result.bytes as number];
      found.rows.push(row);
      if (withHashes) found.hashes.push(result.sha256 as string);
      widenBy(found.schema, [result.meta]);
      found.hasPictures ||= mayBePicture(result);
      if (bytes > found.largest.bytes) found.largest = { row, bytes };
    }
  };
  const batch: Result[] = [];
  for (const { result } of samplesOf(
    db,
    Array.from({ length: count }, (_, index) => first + index),
  ))
    if (batch.push(result) === JUDGED_AT_ONCE) add(batch.splice(0));
  add(batch);
  return found;
}

/** The archive gets its name last, which tells that its other files are there. */
export async function pack(task: PackTask): Promise<void> {
  const { source, output, name, stop } = task;
  db ??= requireRun(source);
  stored ??= new StoredSamples(db, source, signalOf(stop, STOPPED));
  const unfinished = join(output, STATE, name);
  try {
    await (name.endsWith(TAR.extension) ? packTar : packParquet)(task, unfinished);
    renameSync(unfinished, join(output, name));
  } catch (error) {
    if (error !== STOPPED) throw error;
  }
}

async function packTar(task: PackTask, unfinished: string): Promise<void> {
  const { output, name, rows, schema, stop } = task;
  const began = Date.now();
  const members = new Map<number, string | null>();
  const descriptor = openSync(unfinished, "w+");
  let length = 0;
  try {
    await copyFiles(task, {
      write: (chunk, at) => writeAt(descriptor, chunk, length + TAR.contentOffset + at),
      async end({ result, caption }) {
        const head = Buffer.allocUnsafe(Math.min(result.bytes as number, HEAD_BYTES));
        if (!result.member) readSync(descriptor, head, 0, head.length, length + TAR.contentOffset);
        result.member ??= memberName(result.row, (await sniff(head))?.ext, result.url);
        length += writeFraming(descriptor, length, TAR.frame(result, caption));
        members.set(result.row, result.member);
      },
    });
  } finally {
    closeSync(descriptor);
  }
  function* samples(): Generator<StoredSample> {
    for (const sample of samplesOf((stored as StoredSamples).db, rows)) {
      Object.assign(sample.result, { path: name, member: members.get(sample.result.row) });
      yield sample;
    }
  }
  const [{ parquet, stats }, temporary] = [finalPaths(output, name), `${unfinished}.sidecar`];
  if (!(await writeParquet({ path: parquet, temporary }, schema, samples(), () => Atomics.load(stop, 0) === 1)))
    throw STOPPED;
  writeText({ path: stats, temporary }, statsText(rows.length, [], began, Date.now()));
  endArchive(unfinished, name, length);
}

async function packParquet(task: PackTask, unfinished: string): Promise<void> {
  const file = new DatasetFile(unfinished, task.schema, task.hasPictures);
  let bytes: Buffer | undefined;
  await copyFiles(task, {
    write(chunk, at, { bytes: size }) {
      bytes ??= Buffer.allocUnsafe(size as number);
      chunk.copy(bytes, at);
    },
    async end({ result, caption }) {
      const whole = bytes ?? Buffer.alloc(0);
      const extension = (await sniff(whole.subarray(0, HEAD_BYTES)))?.ext;
      bytes = undefined;
      result.member ??= memberName(result.row, extension, result.url);
      file.add(result, caption, whole, isPictureType(extension ?? ""));
    },
  });
  file.end();
}

interface Destination {
  /** The chunk is only borrowed. `at` is its place in its file, which starts again if a download breaks off. */
  write(chunk: Buffer, at: number, result: Result): void;
  /** All of the file is written, and it has the result's hash. */
  end(sample: StoredSample): Promise<void>;
}

async function copyFiles({ source, name, rows, stop }: PackTask, destination: Destination): Promise<void> {
  let copied = 0;
  await (stored as StoredSamples).read(rows, async (sample, chunks) => {
    const [{ result }, hash] = [sample, createHash("sha256")];
    let at = 0;
    for await (const chunk of chunks ?? []) {
      if (Atomics.load(stop, 0) === 1) throw STOPPED;
      hash.update(chunk);
      destination.write(chunk, at, result);
      at += chunk.length;
    }
    if (!chunks || hash.digest("hex") !== result.sha256)
      throw new UsageError(
        `the file of row ${result.row} is damaged or missing: run politeget verify ${quoted(source)} first`,
      );
    result.path = name;
    await destination.end(sample);
    copied++;
  });
  if (copied < rows.length) throw new UsageError(`${source} has changed since the repack began`);
}
