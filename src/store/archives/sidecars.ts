/** The Parquet and stats files beside an archive. Each is written as `temporary` and then renamed. */

import { appendFileSync, renameSync, writeFileSync } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { setField } from "../../lists/columns.js";
import type { Result } from "../../model/result.js";
import { columnsOf, resultColumns, type Schema, spellingIn, widen } from "../column-types.js";
import { ParquetEncoder, rowGroups } from "../parquet.js";
import type { FailureCount, Sample } from "./archive.js";
import { flatten, NOT_IN_SAMPLE, ownColumns } from "./sample.js";

const ROW_GROUP = 2000;

export interface Place {
  path: string;
  temporary: string;
}

/** Makes `schema` hold the columns that these rows bring. */
export function widenBy(schema: Schema, metas: Iterable<Result["meta"]>): Schema {
  for (const meta of metas) widen(schema, columnsOf(ownColumns(meta)));
  return schema;
}

/** The fields of `KEY.json`, where the rows' own columns are these. */
export function sampleColumns(schema: Schema): Schema {
  const fixed: Schema = new Map([["key", "STRING"], ["caption", "STRING"], ...resultColumns()]);
  for (const name of NOT_IN_SAMPLE) fixed.delete(name);
  return new Map([...fixed, ...schema]);
}

/** What `KEY.json` has, under the names as `columns` spells them. */
export function recordOf(result: Result, caption: string | undefined, columns: Schema): Record<string, unknown> {
  const record = flatten(result, caption);
  for (const name of Object.keys(record))
    if (!columns.has(name)) setField(record, spellingIn(columns, name), record[name]);
  return record;
}

/** `schema` is that of the rows' own columns. Gives false if it was stopped. */
export async function writeParquet(
  { path, temporary }: Place,
  schema: Schema,
  samples: Iterable<Pick<Sample, "result" | "caption">>,
  isStopped = (): boolean => false,
): Promise<boolean> {
  const columns = sampleColumns(schema);
  const encoder = new ParquetEncoder(columns);
  function* records(): Generator<Record<string, unknown>[]> {
    for (const { result, caption } of samples) yield [recordOf(result, caption, columns)];
  }
  writeFileSync(temporary, "");
  for await (const group of rowGroups(records(), ROW_GROUP)) {
    appendFileSync(temporary, encoder.add(group));
    if (isStopped()) return false;
    await nextTurn();
  }
  appendFileSync(temporary, encoder.end());
  renameSync(temporary, path);
  return true;
}

/** Times are in milliseconds. */
export function statsText(samples: number, failures: FailureCount[], began: number, ended: number): string {
  const stats = { count: samples, successes: samples, failed_to_download: 0, failed_to_resize: 0 };
  const causes: Record<string, number> = { success: samples };
  for (const [error, status, rows] of failures) {
    const cause = error === "http_status" ? `${error} ${status}` : error;
    causes[cause] = (causes[cause] ?? 0) + rows;
    stats[error === "bad_image" || error === "image_filtered" ? "failed_to_resize" : "failed_to_download"] += rows;
    stats.count += rows;
  }
  const times = { duration: (ended - began) / 1000, start_time: began / 1000, end_time: ended / 1000 };
  return `${JSON.stringify({ ...stats, ...times, status_dict: causes }, null, 2)}\n`;
}

export function writeText({ path, temporary }: Place, text: string): void {
  writeFileSync(temporary, text);
  renameSync(temporary, path);
}
