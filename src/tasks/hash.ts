/** The tasks that hash files: those that a folder has stored, and those that were at their rows' paths before. */
import { createHash } from "node:crypto";
import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { inParallel } from "../runtime/parallel.js";
import { type Found, plainFileAt, removeIfEmpty, type StoredFile, type Wanted } from "../store/files/existing.js";
import { type Chunks, chunksOf, sha256Of, sha256Sync } from "../store/hashing.js";
import { type Extent, type Folder, readStored } from "./stored.js";

const REMOVED_AT_ONCE = 16;

/** The SHA-256 of each; undefined where there is no such file. */
export async function hashStored(folder: Folder, files: Extent[]): Promise<(string | undefined)[]> {
  const hashes = new Map<Extent, string | undefined>();
  await readStored(folder, files, async (file, chunks) => void hashes.set(file, chunks && (await sha256Of(chunks))));
  return [...hashes.values()];
}

export async function checkExisting(folder: Folder, files: Wanted[], hashed: BigInt64Array): Promise<Found[]> {
  const found = new Map<Extent, Found>();
  const extents = files.map((file) => ({ ...file, position: null }));
  await readStored(folder, extents, async (file, chunks) => {
    if (chunks) found.set(file, await checkFile(chunks, file.checksum, hashed).catch(() => undefined));
  });
  return extents.map((file) => found.get(file));
}

async function checkFile(chunks: Chunks, checksum: Wanted["checksum"], hashed: BigInt64Array): Promise<Found> {
  const hashes = [...new Set(["sha256", checksum?.algorithm ?? "sha256"])].map((name) => createHash(name));
  let bytes = 0;
  for await (const chunk of chunks) {
    for (const hash of hashes) hash.update(chunk);
    bytes += chunk.length;
    Atomics.add(hashed, 0, BigInt(chunk.length));
  }
  const sums = hashes.map((hash) => hash.digest("hex"));
  return !checksum || sums.at(-1) === checksum.hex ? { sha256: sums[0] as string, bytes } : undefined;
}

export async function removeStored({ output, upload }: Folder, owner: string, files: StoredFile[]): Promise<string[]> {
  const kept = new Set<string>();
  await inParallel(files.values(), REMOVED_AT_ONCE, async ({ path, sha256, bytes }) => {
    if (plainFileAt(output, path)) {
      if (sha256Sync(chunksOf(join(output, path))) === sha256) rmSync(join(output, path));
      else kept.add(path);
      removeIfEmpty(output, dirname(path));
    }
    if (!upload) return;
    const { removeObject } = await import("../store/upload/put.js");
    const { placeOf, sharedS3 } = await import("../store/upload/s3.js");
    if (!(await removeObject(await sharedS3(), placeOf(upload, path), owner, { bytes }))) kept.add(path);
  });
  return [...kept];
}
