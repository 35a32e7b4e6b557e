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

const cellOf = (value: unknown): string => {
  const text = value === null ? "" : typeof value === "object" ? stringifyJson(value) : String(value);
  // A spreadsheet would run it as a formula.
  const inert = /^\s*[=+@-]|^[\t\r]/.test(text) ? `'${text}` : text;
  // Semicolons and tabs are quoted too, since some spreadsheets split at them.
  return /[",;\t\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
};

/** The manifest as the text or bytes of a file, piece by piece. */
export async function* encodeManifest(
  output: string,
  options: ManifestOptions & { format?: ManifestFormat | undefined } = {},
): AsyncGenerator<string | Uint8Array> {
  const { format = "jsonl" } = options;
  if (!FORMATS.includes(format)) throw new UsageError(`--format must be one of ${FORMATS.join(", ")}, not "${format}"`);
  const pages = manifestPages(output, options);
  if (format === "parquet") return yield* asParquet(pages);
  let header = format === "csv" ? `${Object.keys(FIELDS).join()}\r\n` : "";
  const lineOf = (result: Result): string =>
    format === "csv" ? `${Object.values(result).map(cellOf).join()}\r\n` : `${stringifyJson(result)}\n`;
  for await (const page of pages) {
    yield header + page.map(lineOf).join("");
    header = "";
  }
  if (header) yield header;
}

async function* asParquet(pages: AsyncIterable<Result[]>): AsyncGenerator<Uint8Array> {
  const { ParquetEncoder, resultColumns, rowGroups } = await import("../store/parquet.js");
  const encoder = new ParquetEncoder(resultColumns());
  for await (const group of rowGroups(pages, ROW_GROUP)) yield encoder.add(group);
  yield encoder.end();
}
