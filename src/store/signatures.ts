/**
 * `file-type` is slow to find nothing, which costs a run of such files a tenth of its CPU time. So it is asked only about
 * bytes that have one of its signatures. It has no list of those, so they are noted as it tries them on empty bytes. That
 * relies on its method `check`: its version is pinned, and a test compares the answers with its own.
 */
import { FileTypeParser, type FileTypeResult, fileTypeFromBuffer } from "file-type/core";
import { HEAD_BYTES } from "./body.js";

interface Signature {
  bytes: number[];
  offset: number;
  mask: number[] | undefined;
}

// Flash's `WS` is tried only after a look at the first byte, so empty bytes do not show it.
const signatures: Signature[] = [{ bytes: [0x57, 0x53], offset: 1, mask: undefined }];

function note(bytes: number[], { offset = 0, mask }: Partial<Signature> = {}): boolean {
  signatures.push({ bytes, offset, mask });
  return false;
}

await Object.assign(new FileTypeParser(), { check: note }).fromBuffer(Buffer.alloc(HEAD_BYTES));

function has(head: Buffer, { bytes, offset, mask }: Signature): boolean {
  for (let index = 0; index < bytes.length; index++)
    if (((head[offset + index] ?? 0) & (mask?.[index] ?? 0xff)) !== bytes[index]) return false;
  return true;
}

export async function typeBySignature(head: Buffer): Promise<FileTypeResult | undefined> {
  if (!signatures.some((signature) => has(head, signature))) return undefined;
  // A container whose index lies beyond the first bytes makes the library throw.
  return fileTypeFromBuffer(head.subarray(0, HEAD_BYTES)).catch(() => undefined);
}
