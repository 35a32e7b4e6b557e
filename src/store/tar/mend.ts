/** Writes a damaged archive again with the samples that are still good, so that a row stays in exactly one archive. */

import { closeSync, createReadStream, openSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { STATE } from "../../model/places.js";
import { type Archive, type ArchiveStorage, BLOCK, END_BYTES, finalPaths, unfinishedPath } from "./archive.js";
import { firstDescription, writeSidecars } from "./describe.js";
import { endTar, frameSample, writeSample } from "./tar-file.js";

/** A kill may have come between an archive's renaming and the record of that. */
export function whereIs(output: string, archive: Archive): { path: string; finished: boolean; intact: boolean } {
  const sizeOf = (path: string): number | undefined => statSync(path, { throwIfNoEntry: false })?.size;
  const paths = finalPaths(output, archive.name);
  const unfinished = unfinishedPath(output, archive);
  const size = archive.finished ? undefined : sizeOf(unfinished);
  if (size !== undefined) return { path: unfinished, finished: false, intact: size >= archive.length };
  const intact = sizeOf(paths.tar) === archive.length + END_BYTES && [paths.parquet, paths.stats].every(sizeOf);
  return { path: paths.tar, finished: true, intact };
}

/** The results of the damaged samples must be gone already. */
export async function mendArchive(
  output: string,
  archive: Archive,
  archives: ArchiveStorage,
  signal?: AbortSignal,
): Promise<void> {
  const { path, finished } = whereIs(output, archive);
  archives.keepOnlyOk(archive);
  const temporary = join(output, STATE, "mended.tar");
  const descriptor = openSync(temporary, "w");
  const packed = { ...archive, finished, samples: 0, length: 0 };
  try {
    for (const { result, caption, position: start } of archives.samples(archive)) {
      signal?.throwIfAborted();
      const framing = frameSample(result, caption);
      const body = result.bytes ? createReadStream(path, { start, end: start + result.bytes - 1, signal }) : [];
      await writeSample(descriptor, packed.length, framing, body);
      archives.move(result.row, packed.length + BLOCK);
      packed.length += framing.length;
      packed.samples++;
    }
  } finally {
    closeSync(descriptor);
  }
  if (finished) endTar(temporary, packed.length);
  if (packed.samples === 0) {
    for (const stale of [temporary, path, ...(finished ? Object.values(finalPaths(output, archive.name)) : [])])
      rmSync(stale, { force: true });
    return archives.remove(archive);
  }
  if (finished) {
    const description = archive.description ?? firstDescription(packed, archives);
    await writeSidecars(output, { ...packed, description: undefined }, description, archives);
    packed.description = description;
  }
  archives.put(packed);
  renameSync(temporary, path);
}
