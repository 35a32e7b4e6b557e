/** The task that writes an archive's Parquet and stats files, and gives a full archive its name. */

import { renameSync } from "node:fs";
import { requireRun } from "../../src/frontier/db/folder.js";
import { Archives } from "../../src/frontier/tables/archives.js";
import { type Description, finalPaths, unfinishedPath } from "../../src/store/tar/archive.js";
import { firstDescription, writeSidecars } from "../../src/store/tar/describe.js";
import type { SealTask } from "../../src/store/tar/sealer.js";
import { endTar } from "../../src/store/tar/tar-file.js";

/** A thread serves one folder. */
let archives: Archives | undefined;

export async function seal({ output, archive, wanted, stop }: SealTask): Promise<Description | undefined> {
  archives ??= new Archives(requireRun(output));
  const description = wanted ?? firstDescription(archive, archives);
  if (!(await writeSidecars(output, archive, description, archives, () => Atomics.load(stop, 0) === 1)))
    return undefined;
  if (!archive.finished) {
    endTar(unfinishedPath(output, archive), archive.length);
    renameSync(unfinishedPath(output, archive), finalPaths(output, archive.name).tar);
  }
  return description;
}
