/** A file's type, where its first bytes tell it. */
import type { FileTypeResult } from "file-type/core";
import { HEAD_BYTES } from "../../src/store/body.js";

const PAGE =
  /^(<\?xml[^>]*>\s*)?(<!--(?:(?!-->)[\s\S])*-->\s*){0,8}<(!doctype\s+html|html|head|body|script|title|meta)[\s>]/i;

/** What follows `FF D8 FF` in most samples. They need no library. */
const USUAL_JPEG = [0xe0, 0xe1, 0xdb];

interface Signature {
  bytes: number[];
  offset: number;
  mask: number[] | undefined;
}

let library: ReturnType<typeof load> | undefined;

/**
 * file-type takes longer to find nothing than the rest of a sample takes. So it is watched once for the signatures that it
 * tries, and asked only about bytes that have one. That relies on its `check`, which is why its version is pinned.
 */
async function load() {
  const { FileTypeParser, fileTypeFromBuffer } = await import("file-type/core");
  // It tries Flash's `WS` only after a look of its own at the first byte.
  const signatures: Signature[] = [{ bytes: [0x57, 0x53], offset: 1, mask: undefined }];
  const check = (bytes: number[], { offset = 0, mask }: Partial<Signature> = {}): boolean => {
    signatures.push({ bytes, offset, mask });
    return false;
  };
  await Object.assign(new FileTypeParser(), { check }).fromBuffer(Buffer.alloc(HEAD_BYTES));
  return { signatures, fileTypeFromBuffer };
}

function has(head: Buffer, { bytes, offset, mask }: Signature): boolean {
  for (let index = 0; index < bytes.length; index++)
    if (((head[offset + index] ?? 0) & (mask?.[index] ?? 0xff)) !== bytes[index]) return false;
  return true;
}

/** Its start as text, if that is a tag. */
export const markupOf = (head: Buffer): string =>
  /^(?:\xef\xbb\xbf)?\s*(<.*)/s.exec(head.toString("latin1", 0, 1024))?.[1] ?? "";

export async function sniff(head: Buffer): Promise<FileTypeResult | undefined> {
  if (head[0] === 0xff && head[1] === 0xd8 && head[2] === 0xff && USUAL_JPEG.includes(head[3] as number))
    return { ext: "jpg", mime: "image/jpeg" };
  const markup = markupOf(head);
  if (PAGE.test(markup)) return { ext: "html", mime: "text/html" };
  if (/<svg[\s>]/.test(markup)) return { ext: "svg", mime: "image/svg+xml" };
  library ??= load();
  const { signatures, fileTypeFromBuffer } = await library;
  if (!signatures.some((signature) => has(head, signature))) return undefined;
  // A container whose index lies beyond the first bytes makes the library throw.
  return fileTypeFromBuffer(head.subarray(0, HEAD_BYTES)).catch(() => undefined);
}
