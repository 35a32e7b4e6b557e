/** The task that writes an archive's Parquet and stats files, and gives a full archive its name. */

import { renameSync } from "node:fs";
import { requireRun } from "../frontier/db/folder.js";
import { Archives } from "../frontier/tables/archives.js";
import { type Description, finalPaths, unfinishedPath } from "../store/archives/archive.js";
import { firstDescription, writeSidecars } from "../store/archives/describe.js";
import type { SealTask } from "../store/archives/sealer.js";
import { endArchive } from "../store/archives/writing.js";

/** A thread serves one folder. */
let archives: Archives | undefined;

export async function seal({ output, archive, wanted, stop }: SealTask): Promise<Description | undefined> {
  archives ??= new Archives(requireRun(output));
  const description = wanted ?? firstDescription(archive, archives);
  if (
    !(await writeSidecars(output, archive, description, archives.samples(archive), () => Atomics.load(stop, 0) === 1))
  )
    return undefined;
  if (!archive.finished) {
    endArchive(unfinishedPath(output, archive), archive.name, archive.length);
    renameSync(unfinishedPath(output, archive), finalPaths(output, archive.name).archive);
  }
  return description;
}
