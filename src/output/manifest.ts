import { setImmediate as nextTurn } from "node:timers/promises";
import { UsageError } from "../errors.js";
import { type Result, STATUSES, type Status } from "./result.js";

export interface ManifestOptions {
  /** Only rows with this status, or one of these. */
  status?: Status | Status[] | undefined;
}

export async function* manifestPages(output: string, options: ManifestOptions): AsyncGenerator<Result[]> {
  const statuses = [options.status ?? STATUSES].flat();
  const unknown = statuses.find((status) => !STATUSES.includes(status));
  if (unknown !== undefined) throw new UsageError(`--status must be one of ${STATUSES.join(", ")}, not "${unknown}"`);
  const [{ requireRun }, { pagesByRow }] = await Promise.all([
    import("../frontier/folder.js"),
    import("../frontier/reading.js"),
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
