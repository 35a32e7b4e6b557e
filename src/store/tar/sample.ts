/** A row as a WebDataset sample, in the form that tools made for img2dataset's output read. */
import { setField } from "../../lists/columns.js";
import { FIELDS, type Result } from "../../model/result.js";
import { extensionOf } from "../../model/urls.js";

const TAKEN = new Set(["key", "caption", ...Object.keys(FIELDS).filter((name) => name !== "meta")]);

export const keyOf = (row: number): string => String(row - 1).padStart(9, "0");

/** `sniffed` is the extension that the file's first bytes tell. */
export function memberName(row: number, sniffed: string | undefined, url: string): string {
  const extension =
    [sniffed, extensionOf(url)].find((name) => /^[a-z\d]{1,10}(\.[a-z\d]+)?$/.test(name ?? "")) ?? "bin";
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
export function flatten({ meta, ...result }: Result, caption: string | undefined): Record<string, unknown> {
  return ownColumns(meta, { key: keyOf(result.row), caption: caption ?? null, ...result, status: "success" });
}
