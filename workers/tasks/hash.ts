/** A piscina task that hashes stored files. */
import { createHash } from "node:crypto";
import { closeSync, lstatSync, openSync, readSync } from "node:fs";
import { codeOf } from "../../src/model/errors.js";

/** A whole file, or `bytes` of an archive from `position`. */
export type Extent = [path: string, position: number | null, bytes: number];

const buffer = Buffer.allocUnsafe(1 << 20);

/** The SHA-256 of each; null where there is no such file. */
export default function hashAll(files: Extent[]): (string | null)[] {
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
