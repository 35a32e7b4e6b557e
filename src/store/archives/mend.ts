/** Writes a damaged archive again with the samples that are still good, so that a row stays in exactly one archive. */

import { renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { STATE } from "../../model/places.js";
import { type Archive, type ArchiveStorage, finalLength, finalPaths, unfinishedPath } from "./archive.js";
import { firstDescription, writeSidecars } from "./describe.js";
import { copySamples, endArchive } from "./writing.js";

/** A kill may have come between an archive's renaming and the record of that. */
export function whereIs(output: string, archive: Archive): { path: string; finished: boolean; intact: boolean } {
  const sizeOf = (path: string): number | undefined => statSync(path, { throwIfNoEntry: false })?.size;
  const paths = finalPaths(output, archive.name);
  const unfinished = unfinishedPath(output, archive);
  const size = archive.finished ? undefined : sizeOf(unfinished);
  if (size !== undefined) return { path: unfinished, finished: false, intact: size >= archive.length };
  const intact = sizeOf(paths.archive) === finalLength(archive) && [paths.parquet, paths.stats].every(sizeOf);
  return { path: paths.archive, finished: true, intact };
}

/** `archives` must have only the samples that are to stay. */
export async function mendArchive(
  output: string,
  archive: Archive,
  archives: ArchiveStorage,
  signal?: AbortSignal,
): Promise<void> {
  const { path, finished } = whereIs(output, archive);
  const temporary = join(output, STATE, `mended-${archive.name}`);
  const packed = { ...archive, finished, samples: 0 };
  packed.length = await copySamples(temporary, archive.name, archives.samples(archive), {
    sourceOf: () => path,
    moved(sample, position) {
      archives.move(sample, position);
      packed.samples++;
    },
    signal,
  });
  if (finished) endArchive(temporary, archive.name, packed.length);
  if (packed.samples === 0) {
    for (const stale of [temporary, path, ...(finished ? Object.values(finalPaths(output, archive.name)) : [])])
      rmSync(stale, { force: true });
    return archives.remove(archive);
  }
  if (finished) {
    const description = archive.description ?? firstDescription(packed, archives);
    await writeSidecars(output, { ...packed, description: undefined }, description, archives.samples(packed));
    packed.description = description;
  }
  archives.put(packed);
  renameSync(temporary, path);
}
