/** What passes between the frontier's thread and the reader's. */
import type { SharedChecksums } from "../../lists/checksums.js";
import type { ReadingOptions } from "../../lists/row.js";
import type { FileSource, Source } from "../../lists/sources.js";
import type { PlainError } from "../../model/errors.js";
import type { Flat } from "../../runtime/flat.js";
import type { Naming, NewRow } from "./prepare.js";

/** Ending a thread in a query would abort the process, so the reader says in shared memory when `--where` has it in one. */
export const QUERYING = { no: 0, yes: 1, never: 2 };

export interface ReaderStart {
  naming: Naming;
  querying: Int32Array;
}

export type ToReader =
  | { kind: "check"; sources: Source[]; options: ReadingOptions }
  /** The first `skip` rows are known already. */
  | {
      kind: "read";
      source: FileSource | { kind: "stdin" };
      options: ReadingOptions;
      skip: number;
      checksums: SharedChecksums | undefined;
    }
  | { kind: "taken" };

export type ListEvent =
  | { kind: "rows"; rows: NewRow[] }
  | { kind: "detected"; label: string; description: string }
  | { kind: "warning"; text: string }
  /** The list is a sitemap index, which is to be followed. */
  | { kind: "index"; sitemaps: string[] };

export type FromReader =
  | Exclude<ListEvent, { kind: "rows" }>
  | { kind: "rows"; rows: Flat<NewRow> }
  | { kind: "done" }
  | { kind: "failed"; error: PlainError; sitemaps: string[] | undefined };
