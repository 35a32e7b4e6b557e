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

/** The header of an empty member without a name. Its library takes longer to make one than the rest of a sample takes. */
const TEMPLATE = Buffer.alloc(BLOCK);
const PLAIN = { type: "File", mode: 0o644, uid: 0, gid: 0 } as const;
new Header({ ...PLAIN, path: "", size: 0, mtime: new Date(0) }).encode(TEMPLATE);

/** Where these fields of a header start. They hold octal numbers, the first two in 11 digits. */
const FIELD = { size: 124, mtime: 136, checksum: 148 };
const LARGEST = 8 ** 11 - 1;

const ZEROS = `${"0".repeat(11)}\0`.repeat(2);
TEMPLATE.write(`${ZEROS}        `, FIELD.size, "latin1");
const TEMPLATE_SUM = TEMPLATE.reduce((sum, byte) => sum + byte);

/** `name` is ASCII, and shorter than 100 bytes. */
function writeHeader(bytes: Buffer, at: number, name: string, size: number, seconds: number): void {
  if (size > LARGEST)
    return void new Header({ ...PLAIN, path: name, size, mtime: new Date(seconds * 1000) }).encode(bytes, at);
  let sum = TEMPLATE_SUM;
  const octal = (end: number, value: number): void => {
    for (let [place, rest] = [at + end, value]; rest > 0; rest = Math.floor(rest / 8)) {
      bytes[--place] = 48 + (rest % 8);
      sum += rest % 8;
    }
  };
  bytes.set(TEMPLATE, at);
  for (let index = 0; index < name.length; index++) {
    bytes[at + index] = name.charCodeAt(index);
    sum += name.charCodeAt(index);
  }
  octal(FIELD.size + 11, size);
  octal(FIELD.mtime + 11, seconds);
  bytes.write(`${sum.toString(8).padStart(6, "0")}\0`, at + FIELD.checksum, "latin1");
}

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
