/** A sample as members of a tar file: the body, `KEY.json` and `KEY.txt`. */

import { Header } from "tar/header";
import { stringifyJson } from "../../model/json.js";
import type { Result } from "../../model/result.js";
import type { ArchiveFormat, Framing } from "./format.js";
import { flatten, keyOf } from "./sample.js";

/** A tar file is made of blocks, and two empty ones end it. */
const BLOCK = 512;

export const TAR: ArchiveFormat = {
  extension: ".tar",
  contentType: "application/x-tar",
  head: () => Buffer.alloc(0),
  tail: Buffer.alloc(2 * BLOCK),
  contentOffset: BLOCK,
  keepsHistory: false,
  frame,
};

const padded = (size: number): number => Math.ceil(size / BLOCK) * BLOCK;

/** A later time would not fit a header's 11 octal digits. */
const LATEST = 8 ** 11 - 1;

/** `name` is ASCII, and shorter than 100 bytes. */
function writeHeader(bytes: Buffer, at: number, name: string, size: number, seconds: number): void {
  const mtime = new Date(seconds * 1000);
  new Header({ type: "File", mode: 0o644, uid: 0, gid: 0, path: name, size, mtime }).encode(bytes, at);
}

function frame(result: Result, caption: string | undefined): Framing {
  const time = Math.floor(Date.parse(result.last_modified ?? result.fetched_at ?? "") / 1000);
  const seconds = time > 0 && time < LATEST ? time : 0;
  const size = result.bytes as number;
  const texts = [stringifyJson(flatten(result, caption)), ...(caption === undefined ? [] : [caption])];
  const sizes = texts.map((text) => Buffer.byteLength(text));
  let at = BLOCK + padded(size) - size;
  const bytes = Buffer.allocUnsafe(sizes.reduce((sum, each) => sum + BLOCK + padded(each), at)).fill(0);
  writeHeader(bytes, 0, result.member as string, size, seconds);
  for (const [index, text] of texts.entries()) {
    writeHeader(bytes, at, `${keyOf(result.row)}.${index === 0 ? "json" : "txt"}`, sizes[index] as number, seconds);
    at += BLOCK + padded(bytes.write(text, at + BLOCK));
  }
  return { before: bytes.subarray(0, BLOCK), after: bytes.subarray(BLOCK), length: bytes.length + size };
}
