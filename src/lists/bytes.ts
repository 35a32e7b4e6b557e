/** A list's bytes, unpacked if they are gzip. */

import { pipeline, type Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { codeOf, UsageError } from "../model/errors.js";
import { quoted } from "../runtime/units.js";
import { Lookahead } from "./lookahead.js";
import { unreadable } from "./sources.js";

export const CHUNK = 128 * 1024;

export interface Bytes {
  chunks: AsyncIterable<Buffer>;
  /** The first of them. */
  head: Buffer;
  gzipped: boolean;
}

export async function openBytes(stream: Readable, label: string): Promise<Bytes> {
  const plain = await peek(explained(stream, label));
  if (plain.head[0] !== 0x1f || plain.head[1] !== 0x8b) return { ...plain, gzipped: false };
  const unpacked = pipeline(plain.chunks, createGunzip({ chunkSize: CHUNK }), () => {});
  return { ...(await peek(explained(unpacked, label))), gzipped: true };
}

async function peek(stream: AsyncIterable<Buffer>): Promise<Omit<Bytes, "gzipped">> {
  const chunks = new Lookahead(stream);
  return { chunks, head: Buffer.concat(await chunks.look((seen) => Buffer.concat(seen).length >= 8)) };
}

async function* explained(stream: AsyncIterable<Buffer>, label: string): AsyncGenerator<Buffer> {
  try {
    yield* stream;
  } catch (error) {
    if (error instanceof UsageError) throw error;
    if (!codeOf(error).startsWith("Z_")) throw unreadable(label, error);
    const fault = codeOf(error) === "Z_BUF_ERROR" ? "is cut short" : "is damaged";
    throw new UsageError(`${label} is a gzip file that ${fault}: fetch or copy it again`);
  }
}

const ADVICE: Record<string, string> = {
  xlsx: "leave out --format",
  cfb: "save it as xlsx or CSV, without a password",
  tar: "unpack it, and name the folder",
  bz2: "unpack it into a pipe: bzcat FILE | politeget -",
  xz: "unpack it into a pipe: xzcat FILE | politeget -",
  zst: "unpack it into a pipe: zstdcat FILE | politeget -",
};

export async function refuseBinary(head: Buffer, encoding: string, label: string): Promise<void> {
  const start = head.toString("latin1", 0, 1024);
  const controls = /^(utf|ucs)[-_]?(16|32|2|4)/.test(encoding) ? 0 : start.replace(/[\t\n\r -\xff]/g, "").length;
  if (controls <= Math.max(start.length / 50, 3) && !/^(%PDF-|\{\\rtf)/.test(start)) return;
  const { fileTypeFromBuffer } = await import("file-type/core");
  const type = await fileTypeFromBuffer(head).catch(() => undefined);
  // Terminal escapes in a few short lines are still text.
  if (!type && !start.includes("\0") && /https?:\/\//.test(start)) return;
  const what = type ? `a .${type.ext} file` : "binary data";
  throw new UsageError(
    `${label} is ${what}, not a list: ${ADVICE[type?.ext ?? ""]?.replace("FILE", () => quoted(label)) ?? "give a text, CSV, JSON or Parquet file of URLs"}`,
  );
}
