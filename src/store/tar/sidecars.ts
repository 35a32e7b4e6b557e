/** The Parquet and stats files beside an archive. */

import { appendFileSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { TEMPORARY } from "../../model/places.js";
import { type ColumnType, ParquetEncoder, resultColumns, rowGroups, widened } from "../parquet.js";
import type { Archive, ArchiveStorage } from "./archive.js";
import { finalPaths } from "./archive.js";
import { flatten, ownColumns } from "./sample.js";

const ROW_GROUP = 2000;

/** Gives false if it was stopped. */
export async function writeSidecars(
  output: string,
  archive: Archive,
  archives: ArchiveStorage,
  isStopped = (): boolean => false,
): Promise<boolean> {
  const paths = finalPaths(output, archive.name);
  const temporary = join(output, TEMPORARY, `${archive.number}.sidecar`);
  mkdirSync(dirname(temporary), { recursive: true });
  function* records(): Generator<Record<string, unknown>[]> {
    for (const { result, caption } of archives.samples(archive)) yield [flatten(result, caption)];
  }

  const fixed = new Map<string, ColumnType>([["key", "STRING"], ["caption", "STRING"], ...resultColumns()]);
  fixed.delete("meta");
  const found = new Map<string, ColumnType | undefined>();
  for (const meta of archives.metas(archive)) {
    for (const [name, value] of Object.entries(ownColumns(meta))) found.set(name, widened(found.get(name), value));
  }
  const encoder = new ParquetEncoder(
    new Map([...fixed, ...[...found].map(([name, type]) => [name, type ?? "STRING"] as const)]),
  );
  writeFileSync(temporary, "");
  for await (const group of rowGroups(records(), ROW_GROUP)) {
    appendFileSync(temporary, encoder.add(group));
    if (isStopped()) return false;
    await nextTurn();
  }
  appendFileSync(temporary, encoder.end());
  renameSync(temporary, paths.parquet);

  const { samples, began } = archive;
  const [start, end] = [began / 1000, Date.now() / 1000];
  const counts = { count: samples, successes: samples, failed_to_download: 0, failed_to_resize: 0 };
  const stats = {
    ...counts,
    duration: end - start,
    start_time: start,
    end_time: end,
    status_dict: { success: samples },
  };
  writeFileSync(temporary, `${JSON.stringify(stats, null, 2)}\n`);
  renameSync(temporary, paths.stats);
  return true;
}
