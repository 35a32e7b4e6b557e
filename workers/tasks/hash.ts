/** A piscina task that hashes stored files. */
import { createHash } from "node:crypto";
import { closeSync, lstatSync, openSync, readSync } from "node:fs";
import { codeOf } from "../../src/model/errors.js";

/** A whole file, or `bytes` of an archive from `position`. */
export type Extent = [path: string, position: number | null, bytes: number];

const buffer = Buffer.allocUnsafe(1 << 20);

export interface HashTask {
  files: Extent[];
  output: string;
  /** Where the files are that have left the folder. */
  upload: string | undefined;
}

/** The SHA-256 of each; null where there is no such file. */
export default async function hashAll({ files, output, upload }: HashTask): Promise<(string | null)[]> {
  const hashes = hashOnDisk(files);
  if (!upload) return hashes;
  const { hashInBucket } = await import("./uploaded.js");
  const gone = [...hashes.keys()].filter((index) => hashes[index] === null);
  const found = await hashInBucket(
    upload,
    output,
    gone.map((index) => files[index] as Extent),
  );
  for (const [turn, index] of gone.entries()) hashes[index] = found[turn] ?? null;
  return hashes;
}

function hashOnDisk(files: Extent[]): (string | null)[] {
  return files.map(([path, position, bytes]) => {
    try {
      return lstatSync(path).isFile() ? hash(path, position ?? 0, position === null ? Infinity : bytes) : null;
    } catch (error) {
      if (/^(ENOENT|ENOTDIR)$/.test(codeOf(error))) return null;
      throw error;
    }
  });
}

function hash(path: string, position: number, bytes: number): string {
  const sha256 = createHash("sha256");
  const descriptor = openSync(path, "r");
  try {
    for (let done = 0, read = -1; read !== 0 && done < bytes; done += read) {
      read = readSync(descriptor, buffer, 0, Math.min(buffer.length, bytes - done), position + done);
      sha256.update(buffer.subarray(0, read));
    }
  } finally {
    closeSync(descriptor);
  }
  return sha256.digest("hex");
}
