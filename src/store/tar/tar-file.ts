/** A sample as members of a tar file: the body, `KEY.json` and `KEY.txt`. */

import { appendFileSync, truncateSync, writevSync } from "node:fs";
import { Header } from "tar/header";
import { stringifyJson } from "../../model/json.js";
import type { Result } from "../../model/result.js";
import { writeAt } from "../file-writer.js";
import { BLOCK, END_BYTES } from "./archive.js";
import { flatten, keyOf } from "./sample.js";

/** All but the body: what stands `before` and `after` it. `length` includes the body. */
export interface Framing {
  before: Buffer;
  after: Buffer;
  length: number;
}

const padded = (size: number): number => Math.ceil(size / BLOCK) * BLOCK;

export function frameSample(result: Result, caption: string | undefined): Framing {
  const time = new Date(result.last_modified ?? result.fetched_at ?? 0);
  const mtime = time.getTime() > 0 && time.getFullYear() < 2200 ? time : new Date(0);
  const size = result.bytes as number;
  const texts = [stringifyJson(flatten(result, caption)), ...(caption === undefined ? [] : [caption])];
  const sizes = texts.map((text) => Buffer.byteLength(text));
  let at = BLOCK + padded(size) - size;
  const bytes = Buffer.allocUnsafe(sizes.reduce((sum, each) => sum + BLOCK + padded(each), at)).fill(0);
  const header = (path: string, size: number, at: number): void =>
    void new Header({ path, size, mtime, type: "File", mode: 0o644, uid: 0, gid: 0 }).encode(bytes, at);
  header(result.member as string, size, 0);
  for (const [index, text] of texts.entries()) {
    header(`${keyOf(result.row)}.${index === 0 ? "json" : "txt"}`, sizes[index] as number, at);
    at += BLOCK + padded(bytes.write(text, at + BLOCK));
  }
  return { before: bytes.subarray(0, BLOCK), after: bytes.subarray(BLOCK), length: bytes.length + size };
}

/** A body that is in memory is written at once, in one call. */
export async function writeSample(
  descriptor: number,
  position: number,
  { before, after, length }: Framing,
  body: AsyncIterable<Buffer> | Buffer[],
): Promise<void> {
  if (Array.isArray(body)) {
    const pieces = [before, ...body, after];
    if (writevSync(descriptor, pieces, position) < length) writeAt(descriptor, Buffer.concat(pieces), position);
    return;
  }
  let at = position + before.length;
  for await (const chunk of body) {
    writeAt(descriptor, chunk, at);
    at += chunk.length;
  }
  if (at + after.length !== position + length) throw new Error("a file has changed on its way into an archive");
  writeAt(descriptor, before, position);
  writeAt(descriptor, after, at);
}

/** Cuts the file to `length`, and ends it. */
export function endTar(path: string, length: number): void {
  truncateSync(path, length);
  appendFileSync(path, Buffer.alloc(END_BYTES));
}
