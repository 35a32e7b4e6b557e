/** A row as a WebDataset sample, in the form that tools made for img2dataset's output read. */
import { setField } from "../../lists/columns.js";
import type { Request } from "../../model/request.js";
import { type Details, FIELDS, type Result, toResult } from "../../model/result.js";
import { extensionOf } from "../../model/urls.js";

/** A sample has its columns in place of `meta`. The others are not known yet when its own fields are written. */
export const NOT_IN_SAMPLE = ["meta", "refreshed", "offset", "length"];

const TAKEN = new Set(["key", "caption", ...Object.keys(FIELDS).filter((name) => !NOT_IN_SAMPLE.includes(name))]);

export const keyOf = (row: number): string => String(row - 1).padStart(9, "0");

/** The result that the request's row will have, but for its archive's name. */
export function sampleResult({ fetch, url, options }: Request, bytes: number, details: Details): Result {
  const { source: target = url, listed = target, meta = null } = options;
  return toResult(
    {
      row: fetch,
      url: listed,
      target,
      status: "ok",
      error: null,
      message: null,
      path: null,
      position: null,
      bytes,
      meta,
    },
    details,
  );
}

/** `sniffed` is the extension that the file's first bytes tell. */
export function memberName(row: number, sniffed: string | undefined, url: string): string {
  const extension =
    [sniffed, extensionOf(url)].find((name) => /^[a-z\d]{1,10}(\.[a-z\d]{1,10})?$/.test(name ?? "")) ?? "bin";
  return `${keyOf(row)}.${extension === "json" || extension === "txt" ? "body." : ""}${extension}`;
}

/**
 * The names of these columns beside the `taken` ones. DuckDB and Spark take no notice of case, so a name that is taken in any case
 * gets the prefix `list_`. Of two that differ only in case, the one in lower case keeps its name, or else the first.
 */
export function distinctNames(columns: string[], taken = TAKEN): string[] {
  const owners = new Map<string, string>();
  for (const column of columns) {
    const lower = column.toLowerCase();
    if (!taken.has(lower) && (column === lower || !owners.has(lower))) owners.set(lower, column);
  }
  if (owners.size === columns.length) return columns;
  return columns.map((column) => {
    if (owners.get(column.toLowerCase()) === column) return column;
    let name = `list_${column}`;
    while (owners.has(name.toLowerCase())) name = `list_${name}`;
    owners.set(name.toLowerCase(), column);
    return name;
  });
}

/** Adds the row's other columns to `fields`. JSON has no NaN, and its name would be text among numbers, so it is null. */
export function ownColumns(meta: Result["meta"], fields: Record<string, unknown> = {}): Record<string, unknown> {
  const values = Object.values(meta ?? {});
  for (const [index, name] of distinctNames(Object.keys(meta ?? {})).entries())
    setField(fields, name, values[index] === "NaN" ? null : values[index]);
  return fields;
}

/**
 * What `KEY.json` and the archive's Parquet file hold. Readers take a field's type from the first samples, so what only
 * some samples lack is empty and not null: a header, an address behind a proxy, a response for a file that was there.
 */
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
    http_status: http_status ?? 0,
    content_type: content_type ?? "",
    final_url: final_url ?? "",
    ip: ip ?? "",
    etag: etag ?? "",
    last_modified: last_modified ?? "",
    fetched_at: fetched_at ?? "",
    path,
    bytes,
    sha256,
    member,
    attempts: attempts ?? 0,
    worker: worker ?? "",
  } satisfies Record<Exclude<keyof Result, "meta" | "refreshed" | "offset" | "length"> | "key" | "caption", unknown>;
  return meta ? ownColumns(meta, fields) : fields;
}
