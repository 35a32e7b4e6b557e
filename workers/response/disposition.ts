import { createRequire } from "node:module";
import { unescape as unescapeName } from "node:querystring";
import type * as Disposition from "content-disposition";

/** The file name in a `Content-Disposition` field. */
export function suggestedName(field: string | undefined): string | undefined {
  if (!field) return undefined;
  const { parse } = createRequire(import.meta.url)("content-disposition") as typeof Disposition;
  const asUtf8 = Buffer.from(field, "latin1").toString();
  const text = asUtf8.includes("\ufffd") ? field : asUtf8;
  const name = parse(/^\s*filename/i.test(text) ? `attachment; ${text}` : text).parameters.filename;
  return (
    unescapeName(name ?? "")
      .split(/[/\\]/)
      .pop()
      ?.trim()
      .slice(-1024) || undefined
  );
}
