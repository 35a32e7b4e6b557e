/**
 * A sample as records of a WARC 1.1 file, each a gzip member of its own. Its content is a `response` record, or for FTP a
 * `resource`. A `metadata` record with the row's fields follows that.
 */
import { createHash, hash, randomUUID } from "node:crypto";
import { pipeline, Readable } from "node:stream";
import { createGunzip, createGzip, gzipSync } from "node:zlib";
import { base32 } from "rfc4648";
import { codeOf } from "../../model/errors.js";
import { stringifyJson } from "../../model/json.js";
import type { Result } from "../../model/result.js";
import { VERSION } from "../../runtime/version.js";
import type { Chunks } from "../hashing.js";
import type { WholeFile } from "../store.js";
import type { ArchiveFormat, Content, Framing } from "./format.js";
import { flatten } from "./sample.js";
import { httpHead } from "./warc-head.js";

const NOTHING = Buffer.alloc(0);
const END = Buffer.from("\r\n\r\n");

/** Setting zlib up with its usual memory would take longer than packing so small a record. */
const FOR_SMALL_RECORDS = { memLevel: 3, windowBits: 10, chunkSize: 2048 };
const FOR_STREAMS = { chunkSize: 64 << 10 };

/** No header that we write is longer, since a URL has a limit. */
const LONGEST_HEADER = 1 << 20;

export const WARC: ArchiveFormat = {
  extension: ".warc.gz",
  contentType: "application/gzip",
  head(name) {
    const fields = {
      "WARC-Record-ID": `<urn:uuid:${randomUUID()}>`,
      "WARC-Date": new Date().toISOString(),
      "WARC-Filename": name,
    };
    const text = `software: politeget/${VERSION}\r\nformat: WARC File Format 1.1\r\n`;
    return smallRecord("warcinfo", { ...fields, "Content-Type": "application/warc-fields" }, text);
  },
  tail: NOTHING,
  contentOffset: 0,
  keepsHistory: true,
  frame,
  encode,
  decode,
};

function header(type: string, fields: Record<string, string | null | undefined>, length: number): Buffer {
  let text = `WARC/1.1\r\nWARC-Type: ${type}\r\n`;
  for (const name in fields) if (fields[name]) text += `${name}: ${fields[name].replace(/[^ -~]/g, "?")}\r\n`;
  return Buffer.from(`${text}Content-Length: ${length}\r\n\r\n`, "latin1");
}

function smallRecord(type: string, fields: Record<string, string | null>, text: string): Buffer {
  const block = Buffer.from(text);
  return gzipSync(Buffer.concat([header(type, fields, block.length), block, END]), FOR_SMALL_RECORDS);
}

/** They follow from the result, so that a new framing still refers to its content. Each is a UUID of version 8. */
function recordIds({ row, final_url, fetched_at, sha256 }: Result): { content: string; metadata: string } {
  const hex = hash("sha256", `${row} ${final_url} ${fetched_at} ${sha256}`);
  const uuid = (at: number): string =>
    `<urn:uuid:${hex.slice(at, at + 32).replace(/(.{8})(.{4}).(.{3}).(.{3})/, "$1-$2-8$3-8$4-")}>`;
  return { content: uuid(0), metadata: uuid(32) };
}

const withoutLogin = (url: string): string => url.replace(/^([^/]*\/\/)?[^/?#]*@/, "$1");

/** With no character that could end it. */
const targetOf = ({ final_url }: Result): string =>
  withoutLogin(final_url as string).replace(/[^!-~]+/g, (text) => encodeURI(text.toWellFormed()));

function frame(result: Result, caption: string | undefined): Framing {
  const ids = recordIds(result);
  const fields = {
    "WARC-Record-ID": ids.metadata,
    "WARC-Date": result.fetched_at,
    "WARC-Target-URI": targetOf(result),
    "WARC-Concurrent-To": ids.content,
    "Content-Type": "application/json",
  };
  const urls = { url: withoutLogin(result.url), final_url: withoutLogin(result.final_url as string) };
  const after = smallRecord("metadata", fields, stringifyJson(Object.assign(flatten(result, caption), urls)));
  return { before: NOTHING, after, length: (result.length as number) + after.length };
}

async function encode(file: WholeFile, result: Result): Promise<Content | undefined> {
  const { body } = file;
  const head = httpHead(file);
  const [block, payload] = [createHash("sha1").update(head ?? NOTHING), createHash("sha1")];
  for await (const chunk of body.chunks()) {
    if (!file.mayGoOn()) return undefined;
    block.update(chunk);
    payload.update(chunk);
  }
  if (!file.mayGoOn()) return undefined;
  const fields = {
    "WARC-Record-ID": recordIds(result).content,
    "WARC-Date": result.fetched_at,
    "WARC-Target-URI": targetOf(result),
    "WARC-IP-Address": result.ip,
    "WARC-Block-Digest": `sha1:${base32.stringify(block.digest())}`,
    "WARC-Payload-Digest": `sha1:${base32.stringify(payload.digest())}`,
    "Content-Type": head ? "application/http; msgtype=response" : (file.storedType ?? "application/octet-stream"),
  };
  const start = [header(head ? "response" : "resource", fields, (head?.length ?? 0) + body.size), head ?? NOTHING];
  if (!body.bytes) return packOnDisk(file, start);
  const packed = gzipSync(Buffer.concat([...start, body.bytes, END]));
  return { size: packed.length, file: undefined, chunks: () => [packed], discard() {} };
}

async function packOnDisk(file: WholeFile, start: Buffer[]): Promise<Content | undefined> {
  async function* record(): AsyncGenerator<Buffer> {
    yield Buffer.concat(start);
    yield* file.body.chunks();
    yield END;
  }
  const packed = file.body.another();
  let isWhole = false;
  try {
    for await (const chunk of pipeline(
      Readable.from(record(), { highWaterMark: 1 }),
      createGzip(FOR_STREAMS),
      () => {},
    )) {
      if (!file.mayGoOn()) return undefined;
      packed.write(chunk);
    }
    isWhole = true;
    return packed;
  } finally {
    if (!isWhole) packed.discard();
  }
}

/** The file is the end of the record's block. */
async function* decode(content: Chunks, bytes: number): AsyncGenerator<Buffer> {
  // The chunks are only borrowed, and zlib reads them later.
  async function* copies(): AsyncGenerator<Buffer> {
    for await (const chunk of content) yield Buffer.from(chunk);
  }
  const record: AsyncIterable<Buffer> = pipeline(
    Readable.from(copies(), { highWaterMark: 1 }),
    createGunzip(FOR_STREAMS),
    () => {},
  );
  let [text, seen, end] = ["", 0, 0];
  try {
    for await (const chunk of record) {
      if (end === 0 && seen < LONGEST_HEADER) {
        text += chunk.toString("latin1");
        const found = /\r\nContent-Length: (\d+)\r\n\r\n/.exec(text);
        if (found) end = found.index + found[0].length + Number(found[1]);
      }
      if (end > 0) yield chunk.subarray(Math.max(end - bytes - seen, 0), Math.max(end - seen, 0));
      seen += chunk.length;
    }
  } catch (error) {
    if (!codeOf(error).startsWith("Z_")) throw error;
    end = Number.NaN;
  }
  // Even where the file's own bytes have come through, a damaged record must not pass for whole.
  if (seen !== end + END.length) yield END;
}
