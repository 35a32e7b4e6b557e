/** The files of an archive: the tar, and the Parquet and stats files beside it. */
import { appendFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Archive, Archives } from "../../frontier/tables/archives.js";
import { STATE } from "../../model/places.js";
import { type ColumnType, ParquetEncoder, resultColumns, rowGroups, widened } from "../parquet.js";
import { flatten, ownColumns } from "./sample.js";

/** Records handled between two turns of the event loop, and so in a row group. */
const STEP = 2000;

export function finalPaths(output: string, name: string): { tar: string; parquet: string; stats: string } {
  const stem = join(output, name.replace(/\.tar$/, ""));
  return { tar: `${stem}.tar`, parquet: `${stem}.parquet`, stats: `${stem}_stats.json` };
}

export const unfinishedPath = (output: string, { name }: Archive): string => join(output, STATE, name);

export async function writeSidecars(output: string, archive: Archive, archives: Archives): Promise<void> {
  const paths = finalPaths(output, archive.name);
  const temporary = join(output, STATE, "sidecar");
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
  for await (const group of rowGroups(records(), STEP)) {
    appendFileSync(temporary, encoder.add(group));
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
}
