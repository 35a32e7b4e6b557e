/**
 * Keeps a folder's Parquet and stats files true. An archive gets them when it is sealed. Later rows can bring a new column
 * or type, and a failed row can succeed, so those that no longer hold are written again when a run ends.
 */

import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { TEMPORARY } from "../../model/places.js";
import { type ColumnType, type Schema, widen } from "../column-types.js";
import { type Archive, type ArchiveStorage, type Description, finalPaths } from "./archive.js";
import { statsText, widenBy, writeParquet, writeText } from "./sidecars.js";

/** What holds the columns of all archives that have their files. */
export function folderSchema(archives: Archive[]): Schema {
  const texts = new Set(archives.map(({ description }) => description?.schema ?? "[]"));
  return [...texts].reduce(
    (schema: Schema, text) => widen(schema, JSON.parse(text) as [string, ColumnType][]),
    new Map(),
  );
}

/** The finished archives whose files do not fit the rest, each with what those should say. Version 0.1's are left alone. */
export function outdated(storage: ArchiveStorage): [Archive, Description][] {
  const archives = storage.all().filter(({ finished, description }) => finished && description);
  const schema = JSON.stringify([...folderSchema(archives)]);
  const spans = archives
    .map((archive) => ({ archive, last: storage.lastResult(archive) }))
    .sort((a, b) => a.last - b.last);
  return spans.flatMap(({ archive, last }, index): [Archive, Description][] => {
    const failures = storage.failures(spans[index - 1]?.last ?? 0, index === spans.length - 1 ? undefined : last);
    const wanted = { ...(archive.description as Description), schema, failures };
    return JSON.stringify(wanted) === JSON.stringify(archive.description) ? [] : [[archive, wanted]];
  });
}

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
  archive: Archive,
  { schema, failures, ended }: Description,
  storage: ArchiveStorage,
  isStopped?: () => boolean,
): Promise<boolean> {
  const { parquet, stats } = finalPaths(output, archive.name);
  const temporary = join(output, TEMPORARY, `${archive.number}.sidecar`);
  mkdirSync(join(output, TEMPORARY), { recursive: true });
  if (schema !== archive.description?.schema) {
    const columns: Schema = new Map(JSON.parse(schema));
    if (!(await writeParquet({ path: parquet, temporary }, columns, storage.samples(archive), isStopped))) return false;
  }
  writeText({ path: stats, temporary }, statsText(archive.samples, failures, archive.began, ended));
  return true;
}
