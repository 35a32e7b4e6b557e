/** A file's type, where its first bytes tell it. */
import type { FileTypeResult } from "file-type/core";

const PAGE =
  /^(<\?xml[^>]*>\s*)?(<!--(?:(?!-->)[\s\S])*-->\s*){0,8}<(!doctype\s+html|html|head|body|script|title|meta)[\s>]/i;

/** What follows `FF D8 FF` in most samples. They need no library. */
const USUAL_JPEG = [0xe0, 0xe1, 0xdb];

let library: Promise<typeof import("./signatures.js")> | undefined;

/** Its start as text, if that is a tag. */
export const markupOf = (head: Buffer): string =>
  /^(?:\xef\xbb\xbf)?\s*(<.*)/s.exec(head.toString("latin1", 0, 1024))?.[1] ?? "";

export async function sniff(head: Buffer): Promise<FileTypeResult | undefined> {
  if (head[0] === 0xff && head[1] === 0xd8 && head[2] === 0xff && USUAL_JPEG.includes(head[3] as number))
    return { ext: "jpg", mime: "image/jpeg" };
  const markup = markupOf(head);
  if (PAGE.test(markup)) return { ext: "html", mime: "text/html" };
  if (/<svg[\s>]/.test(markup)) return { ext: "svg", mime: "image/svg+xml" };
  library ??= import("./signatures.js");
  return (await library).typeBySignature(head);
}
