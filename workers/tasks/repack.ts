/** The piscina tasks of `repack`: finding the `ok` rows and their columns, and writing one archive. */

import { createHash } from "node:crypto";
import { closeSync, existsSync, openSync, readSync, renameSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Database } from "../../src/frontier/db/database.js";
import { readFact, requireRun } from "../../src/frontier/db/folder.js";
import type { StoredSample } from "../../src/frontier/queries/repack.js";
import { samplesOf } from "../../src/frontier/queries/repack.js";
import { Archives } from "../../src/frontier/tables/archives.js";
import type { PlainError } from "../../src/model/errors.js";
import { diskHalt, isDiskFault, toPlain, UsageError } from "../../src/model/errors.js";
import { STATE } from "../../src/model/places.js";
import type { Result } from "../../src/model/result.js";
import { quoted } from "../../src/runtime/units.js";
import { HEAD_BYTES } from "../../src/store/body.js";
import type { Schema } from "../../src/store/column-types.js";
import type { Archive } from "../../src/store/tar/archive.js";
import { finalPaths } from "../../src/store/tar/archive.js";
import { whereIs } from "../../src/store/tar/mend.js";
import { memberName } from "../../src/store/tar/sample.js";
import { statsText, widenBy, writeParquet, writeText } from "../../src/store/tar/sidecars.js";
import { endTar, frameSample, writeSample } from "../../src/store/tar/tar-file.js";
import { sniff } from "../response/sniff.js";
import type { Extent } from "./hash.js";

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

/** A thread serves one folder. */
let db: Database | undefined;
let archives: Map<number, Archive> | undefined;

const buffer = Buffer.allocUnsafeSlow(1 << 20);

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

export async function pack(task: PackTask): Promise<PlainError | undefined> {
  try {
    return void (await writeArchive(task));
  } catch (error) {
    return toPlain(isDiskFault(error) ? diskHalt(task.output, error) : error);
  }
}

/** The archive gets its name last, which tells that its other files are there. */
async function writeArchive({ source, output, name, rows, schema, stop }: PackTask): Promise<void> {
  db ??= requireRun(source);
  const isStopped = (): boolean => Atomics.load(stop, 0) === 1;
  const [unfinished, temporary] = [join(output, STATE, name), join(output, STATE, `${name}.sidecar`)];
  const began = Date.now();
  const members = new Map<number, string | null>();
  const descriptor = openSync(unfinished, "w");
  let length = 0;
  try {
    for (const sample of samplesOf(db, rows)) {
      if (isStopped()) return;
      length += await copySample(source, sample, name, { descriptor, scratch: temporary }, length);
      members.set(sample.result.row, sample.result.member);
    }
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
  const { tar, parquet, stats } = finalPaths(output, name);
  if (!(await writeParquet({ path: parquet, temporary }, schema, samples(), isStopped))) return;
  writeText({ path: stats, temporary }, statsText(rows.length, [], began, Date.now()));
  endTar(unfinished, length);
  renameSync(unfinished, tar);
}

/** Gives the sample its new path and member, and returns the bytes that it takes. */
async function copySample(
  source: string,
  sample: StoredSample,
  name: string,
  { descriptor: to, scratch }: { descriptor: number; scratch: string },
  at: number,
): Promise<number> {
  const { result, caption, archive, position } = sample;
  const damaged = (): Error =>
    new UsageError(`the file of row ${result.row} is damaged or missing: run politeget verify ${quoted(source)} first`);
  const path = archive === null ? join(source, result.path as string) : archivePath(source, archive);
  const isOnDisk = existsSync(path);
  if (!isOnDisk && !(await fetchUploaded(source, [path, position, result.bytes as number], scratch))) throw damaged();
  const from = openSync(isOnDisk ? path : scratch, "r");
  try {
    if (result.member === null) {
      const head = buffer.subarray(0, readSync(from, buffer, 0, HEAD_BYTES, 0));
      result.member = memberName(result.row, (await sniff(head))?.ext, result.url);
    }
    result.path = name;
    const framing = frameSample(result, caption);
    await writeSample(to, at, framing, checkedChunks(from, isOnDisk ? (position ?? 0) : 0, result, damaged));
    return framing.length;
  } finally {
    closeSync(from);
  }
}

async function* checkedChunks(
  from: number,
  start: number,
  result: Result,
  damaged: () => Error,
): AsyncGenerator<Buffer> {
  const [hash, size] = [createHash("sha256"), result.bytes as number];
  for (let done = 0; done < size; ) {
    const chunk = buffer.subarray(0, readSync(from, buffer, 0, Math.min(buffer.length, size - done), start + done));
    if (chunk.length === 0) throw damaged();
    hash.update(chunk);
    done += chunk.length;
    yield chunk;
  }
  if (hash.digest("hex") !== result.sha256) throw damaged();
}

/** Copies a sample from the folder's bucket, if it has one, into `scratch`. */
async function fetchUploaded(source: string, extent: Extent, scratch: string): Promise<boolean> {
  const upload = readFact(db as Database, "remembered")?.upload;
  if (!upload) return false;
  const { readUploaded } = await import("./uploaded.js");
  return (await readUploaded(upload, source, extent, (chunks) => writeFile(scratch, chunks).then(() => true))) ?? false;
}

function archivePath(source: string, number: number): string {
  archives ??= new Map(new Archives(db as Database).all().map((archive) => [archive.number, archive]));
  const archive = archives.get(number) as Archive;
  return archive.finished ? finalPaths(source, archive.name).tar : whereIs(source, archive).path;
}
