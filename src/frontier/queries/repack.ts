/** What `repack` reads. */
import type { Result } from "../../model/result.js";
import type { Database, Value } from "../db/database.js";
import { RESULT_NAMES, resultFrom, SELECT_RESULT } from "./manifest.js";

const PAGE = 500;

export interface StoredSample {
  result: Result;
  caption: string | undefined;
  /** Null for a file of its own. */
  archive: number | null;
  position: number | null;
}

const BY_ROWS = `${SELECT_RESULT}, options ->> 'caption' AS caption, archive, wanted.key AS place
  FROM json_each(?) AS wanted CROSS JOIN rows ON rows.id = wanted.value CROSS JOIN results ON row = rows.id
  WHERE status = 'ok' LIMIT ?`;

export const lastRow = (db: Database): number => db.value<number>("SELECT max(id) FROM rows") ?? 0;

/** Those of these rows that are `ok`, in the order given. */
export function* samplesOf(db: Database, rows: number[]): Generator<StoredSample> {
  for (let start = 0; start < rows.length; ) {
    const json = JSON.stringify(rows.slice(start, start + PAGE));
    const columns = `${RESULT_NAMES}, caption, archive, place`;
    const page = db.select<Value[]>(columns, BY_ROWS, json, db.fitting(BY_ROWS, json, PAGE));
    for (const tuple of page) {
      const [position, caption, archive] = tuple.slice(-4) as [number | null, string | null, number | null];
      yield { result: resultFrom(tuple), caption: caption ?? undefined, archive, position };
    }
    start += ((page.at(-1)?.at(-1) as number | undefined) ?? PAGE - 1) + 1;
  }
}
