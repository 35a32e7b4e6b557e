import { setImmediate as nextTurn } from "node:timers/promises";
import { UsageError } from "../../model/errors.js";
import { type Result, STATUSES, type Status } from "../../model/result.js";
import { parseValue } from "../../settings/settings.js";
import { where } from "../../values/kinds.js";

const FORMATS = ["jsonl", "csv", "parquet", "xlsx"] as const;

export type ManifestFormat = (typeof FORMATS)[number];

export interface ManifestOptions {
  /** Only rows with this status, or one of these. */
  status?: Status | Status[] | undefined;
  /** Only rows for which this SQL condition is true. It sees the result's fields and the row's columns. */
  where?: string | undefined;
}

async function* manifestPages(output: string, options: ManifestOptions): AsyncGenerator<Result[]> {
  const statuses = [options.status ?? STATUSES].flat();
  const unknown = statuses.find((status) => !STATUSES.includes(status));
  if (unknown !== undefined) throw new UsageError(`--status must be one of ${STATUSES.join(", ")}, not "${unknown}"`);
  const [{ requireRun }, { pagesByRow }, { ResultFilter }] = await Promise.all([
    import("../../frontier/db/folder.js"),
    import("../../frontier/queries/manifest.js"),
    import("../../frontier/queries/result-filter.js"),
  ]);
  const filter = options.where === undefined ? undefined : new ResultFilter(parseValue("where", where, options.where));
  const db = requireRun(output);
  try {
    for (const _ of filter?.requireColumns(db) ?? []) await nextTurn();
    for (const all of pagesByRow(db, statuses)) {
      const page = filter?.keep(all) ?? all;
      if (page.length > 0) yield page;
      await nextTurn();
    }
  } finally {
    filter?.close();
    db.close();
  }
}

/** One result for each row of an output folder, in row order. It works during a run. */
export async function* manifest(output: string, options: ManifestOptions = {}): AsyncGenerator<Result> {
  for await (const page of manifestPages(output, options)) yield* page;
}

/** The manifest as the text or bytes of a file, piece by piece. With `flat`, and as xlsx, the list's own columns come first. */
export async function* encodeManifest(
  output: string,
  options: ManifestOptions & { format?: ManifestFormat | undefined; flat?: boolean | undefined } = {},
): AsyncGenerator<string | Uint8Array> {
  const { format = "jsonl" } = options;
  if (!FORMATS.includes(format)) throw new UsageError(`--format must be one of ${FORMATS.join(", ")}, not "${format}"`);
  const [{ ENCODERS }, { flatTable, nestedTable }] = await Promise.all([import("./formats.js"), import("./table.js")]);
  const read = (): AsyncIterable<Result[]> => manifestPages(output, options);
  yield* ENCODERS[format](options.flat || format === "xlsx" ? await flatTable(read) : nestedTable(read()));
}
