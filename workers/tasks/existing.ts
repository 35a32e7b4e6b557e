/** A piscina task that hashes the files that were at their rows' paths before. */

import { createHash } from "node:crypto";
import { closeSync, openSync, readSync } from "node:fs";
import type { ExistingTask, Found } from "../../src/store/files/existing.js";

const buffer = Buffer.allocUnsafe(1 << 20);

export default function check({ files, hashed }: ExistingTask): Found[] {
  return files.map(({ path, checksum }) => {
    const hashes = [...new Set(["sha256", checksum?.algorithm ?? "sha256"])].map((name) => createHash(name));
    let [descriptor, bytes] = [-1, 0];
    try {
      descriptor = openSync(path, "r");
      for (let read = readSync(descriptor, buffer); read > 0; read = readSync(descriptor, buffer)) {
        for (const hash of hashes) hash.update(buffer.subarray(0, read));
        bytes += read;
        Atomics.add(hashed, 0, BigInt(read));
      }
    } catch {
      return undefined;
    } finally {
      if (descriptor >= 0) closeSync(descriptor);
    }
    const sums = hashes.map((hash) => hash.digest("hex"));
    return !checksum || sums.at(-1) === checksum.hex ? { sha256: sums[0] as string, bytes } : undefined;
  });
}
