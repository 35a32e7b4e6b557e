/** What follows for a stored row when a list names it again. It is pure. */
import type { RowOptions } from "../../model/row.js";
import type { FetchState } from "../tables/results.js";
import type { StoredRow } from "../tables/rows.js";
import { comparableUrl, optionsOf, ownOptions, urlOf } from "./identity.js";

export interface Stored {
  row: StoredRow;
  /** The row whose fetch it has, which is usually itself. */
  fetch: StoredRow;
  state: FetchState;
  /** Of the download, if it is `ok`. */
  sha256?: string | undefined;
}

/** The stored row takes the list's columns, or takes them and is fetched, or leaves and gives way to a new row. */
export type Change = "none" | "columns" | "fetch" | "newRow";

export const withoutQuery = (url: string): string => url.replace(/\?.*/s, "");

const differ = (one: unknown, other: unknown): boolean => JSON.stringify(one) !== JSON.stringify(other);

/** Without `--sync`, only a row with an id changes, and only while it has no file: its link may be freshly signed. */
export function withoutSync({ row, fetch, state }: Stored, listed: StoredRow, isValid: boolean): Change {
  if (!listed.key || !isValid || state === "ok") return "none";
  const hasOtherUrl = urlOf(listed) !== urlOf(fetch) || row.host === null;
  if (row !== fetch) return hasOtherUrl ? "fetch" : "columns";
  return state === "waiting" || (state === "failed" && hasOtherUrl) ? "fetch" : "none";
}

export function withSync(
  { row, fetch, state, sha256 }: Stored,
  listed: StoredRow,
  isValid: boolean,
  inArchives: boolean,
): Change {
  if (!isValid) return row.host === null ? "columns" : "newRow";
  if (row.host === null) return "fetch";
  const [was, now] = [fetch, listed].map((each) => optionsOf({ options: ownOptions(each) })) as [
    RowOptions,
    RowOptions,
  ];
  const mayBeSigned = state === "ok" && listed.key !== null && listed.key === row.key;
  const [oldUrl, newUrl] = [fetch, listed].map((each) =>
    mayBeSigned ? withoutQuery(comparableUrl(each)) : comparableUrl(each),
  );
  const hasSameUrl = oldUrl === newUrl;
  if (was.name !== now.name && !inArchives) return "newRow";

  const hasOtherChecksum = now.checksum && differ(now.checksum, was.checksum) && now.checksum.hex !== sha256;
  if (!hasSameUrl || hasOtherChecksum || differ(now.boxes, was.boxes))
    return inArchives && state === "ok" ? "newRow" : "fetch";
  const asksOtherwise = (["checksum", "headers", "mirrors"] as const).some((name) => differ(now[name], was[name]));
  return asksOtherwise && state !== "ok" ? "fetch" : "columns";
}

/**
 * For a new checksum from `--checksums`. It comes too `late` for a fetch that is under way, or in an archive, unless a `refresh`
 * is about to ask for that again.
 */
export function withChecksum(
  { fetch, state, sha256 }: Stored,
  hex: string,
  awaitsRefresh: boolean,
): "none" | "columns" | "fetch" | "refresh" | "late" {
  if (fetch.host === null) return "none";
  if (sha256 === hex) return "columns";
  if (state === "ok" && fetch.path === null) return awaitsRefresh ? "refresh" : "late";
  return state === "busy" ? "late" : "fetch";
}
