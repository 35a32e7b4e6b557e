/** Content and transfer codings: which of them a body has, and how each is undone. */

import { pipeline, Readable, type Transform } from "node:stream";
import zlib from "node:zlib";
import { codeOf, messageOf, type Problem } from "../../src/model/errors.js";
import { type Failed, failure } from "../../src/model/outcome.js";
import { gunzip } from "./gunzip.js";

export interface Coding {
  name: string;
  /** It was put on for the trip alone, by `Transfer-Encoding`. */
  transfer: boolean;
}

/** Each costs a pass over the body. */
const MOST_CODINGS = 16;

/** zstd is unpacked without a pause, and this much of it can become 32 MiB. */
const ZSTD_STEP = 1024;

const CHUNKS = { chunkSize: 64 * 1024 };
const KNOWN = /^(gzip|deflate|br|zstd)$/;

/** Real codings that cannot be undone here. Browsers ignore other names, such as `UTF-8`. */
const UNSUPPORTED = /^(compress|dcb|dcz)$/;

const namesIn = (fields: string[]): string[] =>
  fields.flatMap((field) => field.toLowerCase().split(",")).map((name) => name.trim().replace(/^x-/, ""));

/** The codings to undo, the outermost first. */
export function codingsOf(content: string[] = [], transfer: string[] = []): Coding[] | Problem {
  if (content.length + transfer.length === 0) return [];
  const codings = [
    ...namesIn(content).map((name) => ({ name, transfer: false })),
    ...namesIn(transfer).map((name) => ({ name, transfer: true })),
  ];
  const known = codings.filter(({ name }) => KNOWN.test(name)).reverse();
  const unsupported = codings.find(({ name }) => UNSUPPORTED.test(name));
  if (unsupported) return { error: "bad_response", message: `the body is packed with ${unsupported.name}` };
  if (known.length > MOST_CODINGS)
    return { error: "bad_response", message: `the body is packed ${known.length} times` };
  return known;
}

/** Undoes one coding. `head` is the first bytes of `packed`. What it throws, `unpackingFailure` explains. */
export function unpack(coding: string, head: Buffer, packed: AsyncIterable<Buffer> | Buffer[]): AsyncIterable<Buffer> {
  if (coding === "zstd") return unpackZstd(packed);
  if (coding === "gzip") return gunzip(packed, CHUNKS.chunkSize);
  return pipeline(Readable.from(packed, { highWaterMark: 1 }), zlibStream(coding, head), () => {});
}

export function unpackingFailure(coding: string, error: unknown): Failed {
  return codeOf(error) === "Z_BUF_ERROR" || messageOf(error) === "unexpected EOF"
    ? failure("truncated", "the packed body ends too early")
    : failure("bad_response", `the body cannot be unpacked as ${coding}: ${messageOf(error)}`);
}

function zlibStream(coding: string, head: Buffer): Transform {
  if (coding === "br") return zlib.createBrotliDecompress(CHUNKS);
  // Many servers send "deflate" without the zlib wrapper that the standard asks for.
  const wrapped = head.length >= 2 && ((head[0] as number) & 0x0f) === 8 && head.readUInt16BE(0) % 31 === 0;
  return wrapped ? zlib.createInflate(CHUNKS) : zlib.createInflateRaw(CHUNKS);
}

/** Node's own zstd takes a cut stream for whole, and stops after one frame. */
async function* unpackZstd(packed: AsyncIterable<Buffer> | Buffer[]): AsyncGenerator<Buffer> {
  const { Decompress } = await import("fzstd");
  const blocks: Buffer[] = [];
  const stream = new Decompress((block) => void blocks.push(Buffer.from(block)));
  for await (const chunk of packed) {
    for (let start = 0; start < chunk.length; start += ZSTD_STEP) {
      stream.push(chunk.subarray(start, start + ZSTD_STEP));
      yield* blocks.splice(0);
    }
  }
  stream.push(new Uint8Array(), true);
  yield* blocks;
}
