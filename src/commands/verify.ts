/** Hashes what is stored, on all cores, and makes the rows of damaged or missing files pending. */

import { availableParallelism } from "node:os";
import { join, resolve } from "node:path";
import type { Database } from "../frontier/db/database.js";
import { openToChange, readFact, requireRun } from "../frontier/db/folder.js";
import { type StoredFile, Verifier } from "../frontier/queries/verify.js";
import { Archives } from "../frontier/tables/archives.js";
import { HaltError, haltForDisk, messageOf, UsageError } from "../model/errors.js";
import { OPTIONS } from "../options.js";
import { inParallel } from "../runtime/parallel.js";
import { TaskPool } from "../runtime/task-pool.js";
import { formatOf } from "../store/archives/format.js";
import { mendArchive, whereIs } from "../store/archives/mend.js";
import { dropUnprovable } from "../store/recovery.js";
import type * as HashTasks from "../tasks/hash.js";
import { type Extent, extentOf } from "../tasks/stored.js";

export interface Verification {
  /** Checked so far, and in all. */
  files: number;
  bytes: number;
  totalFiles: number;
  totalBytes: number;
  damaged: number;
  missing: number;
  /** Archives that were written again without their damaged samples. */
  repacked: number;
}

export interface VerifyOptions {
  /** By default one for each core. */
  threads?: number | undefined;
  signal?: AbortSignal | undefined;
  onProgress?: ((progress: Verification) => void) | undefined;
  onFault?: ((fault: { row: number; path: string; fault: "damaged" | "missing" }) => void) | undefined;
  /** An archive had a fault, or lacked its Parquet or stats file. */
  onRepack?: ((archive: string) => void) | undefined;
}

/** What one task of a thread takes on. */
const BATCH = { files: 128, bytes: 32 << 20 };

export async function verify(folder: string, options: VerifyOptions = {}): Promise<Verification> {
  const output = resolve(folder);
  let threads: number;
  try {
    threads = OPTIONS.threads.kind.parse(options.threads ?? availableParallelism());
  } catch (error) {
    throw new UsageError(`--threads ${messageOf(error)}`);
  }
  requireRun(output).close();
  const { db, close } = openToChange(output);
  const pool = new TaskPool<typeof HashTasks>("hash", { minThreads: threads, maxThreads: threads });
  const stop = (): void => void pool.close();
  options.signal?.addEventListener("abort", stop);
  try {
    options.signal?.throwIfAborted();
    return await check(output, db, pool, { ...options, threads });
  } catch (error) {
    options.signal?.throwIfAborted();
    throw haltForDisk(output, error);
  } finally {
    options.signal?.removeEventListener("abort", stop);
    await pool.close();
    close();
  }
}

async function check(
  output: string,
  db: Database,
  pool: TaskPool<typeof HashTasks>,
  { threads, signal, onProgress, onFault, onRepack }: VerifyOptions & { threads: number },
): Promise<Verification> {
  const verifier = new Verifier(db);
  dropUnprovable(output, (fetches) => verifier.withChecksum(fetches));
  const archives = new Archives(db);
  const places = new Map(archives.all().map((archive) => [archive.number, { archive, ...whereIs(output, archive) }]));
  const upload = readFact(db, "remembered")?.upload;
  const bucket = upload
    ? await (await import("../store/upload/archives.js")).UploadedArchives.open(upload, output, signal)
    : undefined;
  for (const place of places.values())
    if (bucket && place.finished) place.intact = await bucket.isIntact(place.archive);
  const pathOf = ({ path, archive }: StoredFile): string =>
    places.get(archive ?? -1)?.path ?? join(output, path as string);
  const hash = (stored: Extent[]): Promise<(string | null | undefined)[]> =>
    pool.run("hashStored", { output, upload }, stored).catch((error: unknown) => {
      throw error instanceof HaltError ? error : new UsageError(`cannot read what is stored: ${messageOf(error)}`);
    });
  const totals = verifier.totals();
  const progress = {
    files: 0,
    bytes: 0,
    totalFiles: totals.files,
    totalBytes: totals.bytes,
    damaged: 0,
    missing: 0,
    repacked: 0,
  };

  await inParallel(inBatches(verifier.files()), 2 * threads, async (batch) => {
    const stored = batch.map((file) => extentOf(pathOf(file), file.position, file));
    const hashes = await hash(stored);
    batch.forEach((file, index) => {
      const found = hashes[index] ?? null;
      const place = places.get(file.archive ?? -1);
      progress.files++;
      progress.bytes += file.bytes;
      if (found === file.sha256) return;
      const fault = found ? "damaged" : "missing";
      progress[fault]++;
      if (place) place.intact = false;
      verifier.reopen(file.row, place ? null : (found ?? file.sha256));
      onFault?.({ row: file.row, path: file.path ?? place?.archive.name ?? "", fault });
    });
    // An archive's rows become pending only together with its repacking.
    if (places.size === 0) db.commit();
    onProgress?.({ ...progress });
  });

  const broken = [...places.values()].filter(({ intact }) => !intact);
  // Recorded with a length that it cannot have, so that after a kill the next verify still repacks it.
  for (const { archive } of broken) archives.put({ ...archive, length: Number.MAX_SAFE_INTEGER });
  for (const { archive, finished, path } of broken) {
    const former = formatOf(archive.name).keepsHistory ? [...archives.formerSamples(archive)] : [];
    const hashes = await hash(former.map(({ position, result }) => extentOf(path, position, result)));
    const whole = former.filter(({ result }, index) => hashes[index] === result.sha256).map(({ seq }) => seq);
    archives.giveUpFormer(archive, whole);
    if (finished && (whole.length > 0 || archives.lastResult(archive) > 0)) await bucket?.bringBack(archive);
    else if (finished) await bucket?.remove(archive, readFact(db, "id"));
    await mendArchive(output, archive, archives, signal);
    db.commit();
    progress.repacked++;
    onRepack?.(archive.name);
  }
  return progress;
}

function* inBatches(files: Iterable<StoredFile>): Generator<StoredFile[]> {
  let batch: StoredFile[] = [];
  let bytes = 0;
  for (const file of files) {
    bytes += file.bytes;
    if (batch.push(file) < BATCH.files && bytes < BATCH.bytes) continue;
    yield batch;
    [batch, bytes] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}
