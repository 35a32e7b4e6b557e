/** What an archive's Parquet and stats files say, and their writing. */

import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { TEMPORARY } from "../../model/places.js";
import type { Schema } from "../column-types.js";
import { type Archive, type ArchiveStorage, type Description, finalPaths, type Sample } from "./archive.js";
import { folderSchema } from "./outdated.js";
import { statsText, widenBy, writeParquet, writeText } from "./sidecars.js";

/** What the files of an archive that has none should say. It counts the rows that failed while it was filled. */
export function firstDescription(archive: Archive, storage: ArchiveStorage): Description {
  const others = storage.all().filter(({ number, description }) => description && number !== archive.number);
  const schema = widenBy(folderSchema(others), storage.metas(archive));
  const [first, last] = [storage.firstResult(archive), storage.lastResult(archive)];
  return { schema: JSON.stringify([...schema]), ended: Date.now(), failures: storage.failures(first, last) };
}

/** Gives false if it was stopped. */
export async function writeSidecars(
  output: string,
  archive: Pick<Archive, "name" | "samples" | "began" | "description">,
  { schema, failures, ended }: Description,
  samples: Iterable<Sample>,
  isStopped?: () => boolean,
): Promise<boolean> {
  const { parquet, stats } = finalPaths(output, archive.name);
  const temporary = join(output, TEMPORARY, `${archive.name}.sidecar`);
  mkdirSync(join(output, TEMPORARY), { recursive: true });
  if (schema !== archive.description?.schema) {
    const columns: Schema = new Map(JSON.parse(schema));
    if (!(await writeParquet({ path: parquet, temporary }, columns, samples, isStopped))) return false;
  }
  writeText({ path: stats, temporary }, statsText(archive.samples, failures, archive.began, ended));
  return true;
}
