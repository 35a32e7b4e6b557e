/** Writes a damaged archive again with the samples that are still good, so that a row stays in exactly one archive. */
import { renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Archive, Archives } from "../../frontier/tables/archives.js";
import { STATE } from "../../model/places.js";
import { finalPaths, unfinishedPath, writeSidecars } from "./sidecars.js";
import { END_BYTES, TarFile } from "./tar-file.js";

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
export async function repack(output: string, archive: Archive, archives: Archives): Promise<void> {
  const { path, finished } = whereIs(output, archive);
  const temporary = join(output, STATE, "repacked");
  const file = new TarFile(temporary, 0);
  const packed = { ...archive, finished, samples: 0 };
  try {
    for (const { result, caption, position } of archives.samples(archive)) {
      archives.move(result.row, await file.addSample(result, caption, { path, position }));
      packed.samples++;
    }
    packed.length = file.length;
    if (finished) file.finish();
    else file.flush();
  } finally {
    file.close();
  }
  if (packed.samples === 0) {
    for (const stale of [temporary, path, ...(finished ? Object.values(finalPaths(output, archive.name)) : [])])
      rmSync(stale, { force: true });
    return archives.remove(archive);
  }
  if (finished) await writeSidecars(output, packed, archives);
  archives.save(packed);
  renameSync(temporary, path);
}
