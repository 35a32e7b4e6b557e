/** A sample as members of a tar file: the body, `KEY.json` and `KEY.txt`. */

import { stringifyJson } from "../../model/json.js";
import type { Result } from "../../model/result.js";
import type { ArchiveFormat, Framing } from "./format.js";
import { flatten, keyOf } from "./sample.js";
import { BLOCK, LARGEST, writeHeader } from "./tar-header.js";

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

function frame(result: Result, caption: string | undefined): Framing {
  const time = Math.floor(Date.parse(result.last_modified ?? result.fetched_at ?? "") / 1000);
  const seconds = time > 0 && time < LARGEST ? time : 0;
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
