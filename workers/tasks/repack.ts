/** The tasks of `repack`: finding the `ok` rows and their columns, and writing one archive. */

import { createHash } from "node:crypto";
import { closeSync, openSync, readSync, renameSync } from "node:fs";
import { join } from "node:path";
import type { Database } from "../../src/frontier/db/database.js";
import { readFact, requireRun } from "../../src/frontier/db/folder.js";
import { type StoredSample, samplesOf } from "../../src/frontier/queries/repack.js";
import { Archives } from "../../src/frontier/tables/archives.js";
import { HaltError, UsageError } from "../../src/model/errors.js";
import { STATE } from "../../src/model/places.js";
import type { Result } from "../../src/model/result.js";
import { signalOf } from "../../src/runtime/abort.js";
import { quoted } from "../../src/runtime/units.js";
import { type Archive, finalPaths } from "../../src/store/archives/archive.js";
import { whereIs } from "../../src/store/archives/mend.js";
import { memberName } from "../../src/store/archives/sample.js";
import { statsText, widenBy, writeParquet, writeText } from "../../src/store/archives/sidecars.js";
import { TAR } from "../../src/store/archives/tar.js";
import { endArchive, writeFraming } from "../../src/store/archives/writing.js";
import { HEAD_BYTES } from "../../src/store/body.js";
import type { Schema } from "../../src/store/column-types.js";
import { writeAt } from "../../src/store/file-writer.js";
import type { Chunks } from "../../src/store/hashing.js";
import { sniff } from "../response/sniff.js";
import { type Extent, readStored } from "./stored.js";

export interface ScanTask {
  source: string;
  first: number;
  count: number;
  withHashes: boolean;
}

export interface Scanned {
  rows: number[];
  hashes: string[];
  schema: Schema;
}

/** Once `stop` is 1, the task ends without an archive. */
export interface PackTask {
  source: string;
  output: string;
  name: string;
  rows: number[];
  schema: Schema;
  stop: Int32Array;
}

/** As a halt, it is not taken for a download that has broken off. */
const STOPPED = new HaltError("stopped");

/** A thread serves one folder. */
let db: Database | undefined;
let signal: AbortSignal | undefined;
let archives: Map<number, Archive> | undefined;

export function scan({ source, first, count, withHashes }: ScanTask): Scanned {
  db ??= requireRun(source);
  const found: Scanned = { rows: [], hashes: [], schema: new Map() };
  const rows = Array.from({ length: count }, (_, index) => first + index);
  for (const { result } of samplesOf(db, rows)) {
    found.rows.push(result.row);
    if (withHashes) found.hashes.push(result.sha256 as string);
    widenBy(found.schema, [result.meta]);
  }
  return found;
}

/** The archive gets its name last, which tells that its other files are there. */
export async function pack({ source, output, name, rows, schema, stop }: PackTask): Promise<void> {
  db ??= requireRun(source);
  const isStopped = (): boolean => Atomics.load(stop, 0) === 1;
  const [unfinished, temporary] = [join(output, STATE, name), join(output, STATE, `${name}.sidecar`)];
  const began = Date.now();
  const members = new Map<number, string | null>();
  signal ??= signalOf(stop, STOPPED);
  const folder = { output: source, upload: readFact(db, "remembered")?.upload, signal };
  const descriptor = openSync(unfinished, "w+");
  let length = 0;
  try {
    await readStored(folder, filesOf(db, source, rows), async ({ result, caption }, chunks) => {
      if (isStopped()) throw STOPPED;
      if (!chunks || !(await copyBody(result, chunks, descriptor, length + TAR.contentOffset, isStopped)))
        throw new UsageError(
          `the file of row ${result.row} is damaged or missing: run politeget verify ${quoted(source)} first`,
        );
      result.member ??= memberName(
        result.row,
        (await sniff(headAt(descriptor, length + TAR.contentOffset, result)))?.ext,
        result.url,
      );
      result.path = name;
      length += writeFraming(descriptor, length, TAR.frame(result, caption));
      members.set(result.row, result.member);
    });
  } catch (error) {
    if (error === STOPPED) return;
    throw error;
  } finally {
    closeSync(descriptor);
  }
  if (members.size < rows.length) throw new UsageError(`${source} has changed since the repack began`);
  function* samples(): Generator<StoredSample> {
    for (const sample of samplesOf(db as Database, rows)) {
      Object.assign(sample.result, { path: name, member: members.get(sample.result.row) });
      yield sample;
    }
  }
  const { archive, parquet, stats } = finalPaths(output, name);
  if (!(await writeParquet({ path: parquet, temporary }, schema, samples(), isStopped))) return;
  writeText({ path: stats, temporary }, statsText(rows.length, [], began, Date.now()));
  endArchive(unfinished, name, length);
  renameSync(unfinished, archive);
}

function* filesOf(db: Database, source: string, rows: number[]): Generator<StoredSample & Extent> {
  for (const sample of samplesOf(db, rows)) {
    const { result, archive } = sample;
    const path = archive === null ? join(source, result.path as string) : archivePath(source, archive);
    yield { ...sample, path, bytes: result.bytes as number };
  }
}

/** Gives whether these were the result's bytes. */
async function copyBody(
  { sha256 }: Result,
  chunks: Chunks,
  descriptor: number,
  position: number,
  isStopped: () => boolean,
): Promise<boolean> {
  const hash = createHash("sha256");
  let at = position;
  for await (const chunk of chunks) {
    if (isStopped()) throw STOPPED;
    hash.update(chunk);
    writeAt(descriptor, chunk, at);
    at += chunk.length;
  }
  return hash.digest("hex") === sha256;
}

function headAt(descriptor: number, position: number, { bytes }: Result): Buffer {
  const head = Buffer.allocUnsafe(Math.min(bytes as number, HEAD_BYTES));
  return head.subarray(0, readSync(descriptor, head, 0, head.length, position));
}

function archivePath(source: string, number: number): string {
  archives ??= new Map(new Archives(db as Database).all().map((archive) => [archive.number, archive]));
  const archive = archives.get(number) as Archive;
  return archive.finished ? finalPaths(source, archive.name).archive : whereIs(source, archive).path;
}
