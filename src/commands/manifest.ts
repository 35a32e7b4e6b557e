import { setImmediate as nextTurn } from "node:timers/promises";
import { UsageError } from "../model/errors.js";
import { stringifyJson } from "../model/json.js";
import { FIELDS, type Result, STATUSES, type Status } from "../model/result.js";

const FORMATS = ["jsonl", "csv", "parquet"] as const;

const ROW_GROUP = 10_000;

export type ManifestFormat = (typeof FORMATS)[number];

export interface ManifestOptions {
  /** Only rows with this status, or one of these. */
  status?: Status | Status[] | undefined;
}

async function* manifestPages(output: string, options: ManifestOptions): AsyncGenerator<Result[]> {
  const statuses = [options.status ?? STATUSES].flat();
  const unknown = statuses.find((status) => !STATUSES.includes(status));
  if (unknown !== undefined) throw new UsageError(`--status must be one of ${STATUSES.join(", ")}, not "${unknown}"`);
  const [{ requireRun }, { pagesByRow }] = await Promise.all([
    import("../frontier/db/folder.js"),
    import("../frontier/queries/manifest.js"),
  ]);
  const db = requireRun(output);
  try {
    for (const page of pagesByRow(db, statuses)) {
      if (page.length > 0) yield page;
      await nextTurn();
    }
  } finally {
    db.close();
  }
}

/** One result for each row of an output folder, in row order. It works during a run. */
export async function* manifest(output: string, options: ManifestOptions = {}): AsyncGenerator<Result> {
  for await (const page of manifestPages(output, options)) yield* page;
}

/** The manifest as the text or bytes of a file, piece by piece. */
export async function* encodeManifest(
  output: string,
  options: ManifestOptions & { format?: ManifestFormat | undefined } = {},
): AsyncGenerator<string | Uint8Array> {
  const { format = "jsonl" } = options;
  if (!FORMATS.includes(format)) throw new UsageError(`--format must be one of ${FORMATS.join(", ")}, not "${format}"`);
  const pages = manifestPages(output, options);
  if (format === "parquet") return yield* asParquet(pages);
  if (format === "csv") return yield* asCsv(pages);
  for await (const page of pages) yield page.map((result) => `${stringifyJson(result)}\n`).join("");
}

function cellOf(value: unknown): string {
  const text = value === null ? "" : typeof value === "object" ? stringifyJson(value) : String(value);
  // A spreadsheet would run it as a formula. The library's own guard misses one after a space.
  return /^\s*[=+@-]|^[\t\r]/.test(text) ? `'${text}` : text;
}

async function* asCsv(pages: AsyncIterable<Result[]>): AsyncGenerator<string> {
  const { stringify } = await import("csv-stringify/sync");
  // Semicolons and tabs are quoted too, since some spreadsheets split at them.
  const dialect = { record_delimiter: "\r\n", quoted_match: /[;\t\r\n]/ };
  // The header waits for the first page, so that a folder without a run prints nothing.
  const header = [Object.keys(FIELDS)];
  for await (const page of pages)
    yield stringify([...header.splice(0), ...page.map((result) => Object.values(result).map(cellOf))], dialect);
  if (header.length > 0) yield stringify(header, dialect);
}

async function* asParquet(pages: AsyncIterable<Result[]>): AsyncGenerator<Uint8Array> {
  const { ParquetEncoder, resultColumns, rowGroups } = await import("../store/parquet.js");
  const encoder = new ParquetEncoder(resultColumns());
  for await (const group of rowGroups(pages, ROW_GROUP)) yield encoder.add(group);
  yield encoder.end();
}
