/** A row as a WebDataset sample, in the form that tools made for img2dataset's output read. */
import { setField } from "../../lists/columns.js";
import { FIELDS, type Result } from "../../model/result.js";
import { extensionOf } from "../../model/urls.js";

const TAKEN = new Set(["key", "caption", ...Object.keys(FIELDS).filter((name) => name !== "meta")]);

export const keyOf = (row: number): string => String(row - 1).padStart(9, "0");

/** `sniffed` is the extension that the file's first bytes tell. */
export function memberName(row: number, sniffed: string | undefined, url: string): string {
  const extension =
    [sniffed, extensionOf(url)].find((name) => /^[a-z\d]{1,10}(\.[a-z\d]{1,10})?$/.test(name ?? "")) ?? "bin";
  return `${keyOf(row)}.${extension === "json" || extension === "txt" ? "body." : ""}${extension}`;
}

/** Adds the row's other columns to `fields`, with the prefix `list_` where the name is taken. */
export function ownColumns(meta: Result["meta"], fields: Record<string, unknown> = {}): Record<string, unknown> {
  for (const [column, value] of Object.entries(meta ?? {})) {
    let name = column;
    while (TAKEN.has(name) || (name !== column && Object.hasOwn(meta ?? {}, name))) name = `list_${name}`;
    setField(fields, name, value);
  }
  return fields;
}

/** What `KEY.json` and the archive's Parquet file hold. */
export function flatten(result: Result, caption: string | undefined): Record<string, unknown> {
  // Spelled out, since a spread here would cost more than the rest of a sample.
  const { row, url, error, message, http_status, content_type, final_url, ip, etag, last_modified, fetched_at } =
    result;
  const { path, bytes, sha256, member, attempts, worker, meta } = result;
  const fields = {
    key: keyOf(row),
    caption: caption ?? null,
    row,
    url,
    status: "success",
    error,
    message,
    http_status,
    content_type,
    final_url,
    ip,
    etag,
    last_modified,
    fetched_at,
    path,
    bytes,
    sha256,
    member,
    attempts,
    worker,
  } satisfies Record<Exclude<keyof Result, "meta"> | "key" | "caption", unknown>;
  return meta ? ownColumns(meta, fields) : fields;
}
