/** A piscina task that writes a full archive's Parquet and stats files, and gives the archive its name. */

import { renameSync } from "node:fs";
import { requireRun } from "../../src/frontier/db/folder.js";
import { Archives } from "../../src/frontier/tables/archives.js";
import { finalPaths, unfinishedPath } from "../../src/store/tar/archive.js";
import type { SealTask } from "../../src/store/tar/archive-placer.js";
import { writeSidecars } from "../../src/store/tar/sidecars.js";
import { endTar } from "../../src/store/tar/tar-file.js";

/** A thread serves one folder. */
let archives: Archives | undefined;

export default async function seal({ output, archive, stop }: SealTask): Promise<boolean> {
  archives ??= new Archives(requireRun(output));
  if (!(await writeSidecars(output, archive, archives, () => Atomics.load(stop, 0) === 1))) return false;
  endTar(unfinishedPath(output, archive), archive.length);
  renameSync(unfinishedPath(output, archive), finalPaths(output, archive.name).tar);
  return true;
}
