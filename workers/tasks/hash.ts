/** The tasks that hash files: those that a folder has stored, and those that were at their rows' paths before. */
import { createHash } from "node:crypto";
import type { Found, Wanted } from "../../src/store/files/existing.js";
import { chunksOf, sha256Of } from "../../src/store/hashing.js";
import { type Extent, type Folder, readStored } from "./stored.js";

/** The SHA-256 of each; undefined where there is no such file. */
export async function hashStored(folder: Folder, files: Extent[]): Promise<(string | undefined)[]> {
  const hashes = new Map<Extent, string | undefined>();
  await readStored(folder, files, async (file, chunks) => void hashes.set(file, chunks && (await sha256Of(chunks))));
  return [...hashes.values()];
}

export function checkExisting(files: Wanted[], hashed: BigInt64Array): Found[] {
  return files.map(({ path, checksum }) => {
    const hashes = [...new Set(["sha256", checksum?.algorithm ?? "sha256"])].map((name) => createHash(name));
    let bytes = 0;
    try {
      for (const chunk of chunksOf(path)) {
        for (const hash of hashes) hash.update(chunk);
        bytes += chunk.length;
        Atomics.add(hashed, 0, BigInt(chunk.length));
      }
    } catch {
      return undefined;
    }
    const sums = hashes.map((hash) => hash.digest("hex"));
    return !checksum || sums.at(-1) === checksum.hex ? { sha256: sums[0] as string, bytes } : undefined;
  });
}
