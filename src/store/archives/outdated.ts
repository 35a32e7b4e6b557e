/**
 * Keeps a folder's Parquet and stats files true. An archive gets them when it is sealed. Later rows can bring a new column
 * or type, and a failed row can succeed, so those that no longer hold are written again when a run ends.
 */
import { type ColumnType, type Schema, widen } from "../column-types.js";
import type { Archive, ArchiveStorage, Description } from "./archive.js";
import { distinctNames } from "./sample.js";

/** What holds the columns of all archives that have their files. */
export function folderSchema(archives: Archive[]): Schema {
  const texts = new Set(archives.map(({ description }) => description?.schema ?? "[]"));
  return [...texts].reduce((schema: Schema, text) => widen(schema, columnsIn(text)), new Map());
}

/** Version 0.2 stored names that differ only in case. */
function columnsIn(text: string): [string, ColumnType][] {
  const columns = JSON.parse(text) as [string, ColumnType][];
  const names = distinctNames(columns.map(([name]) => name));
  return columns.map(([, type], index) => [names[index] as string, type]);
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
