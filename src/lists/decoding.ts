/**
 * Bytes to text. In UTF-8, a stray byte is kept as a private character until it is known where it stands: in a URL it
 * is percent-encoded, and anywhere else read as Windows-1252.
 */
import { isUtf8 } from "node:buffer";
import { iconv, UTF8 } from "../runtime/encoding.js";

const STRAY_BASE = 0x10ff00;
const STRAY = /\udbff[\udf80-\udfff]/g;

/** In Latin-1 text: what has the length of one UTF-8 character, or else one byte above ASCII. */
const SEQUENCE = /[\xc0-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf7][\x80-\xbf]{3}|[\x80-\xff]/g;

const replaceStrays = (text: string, show: (byte: number) => string): string =>
  text.includes("\udbff") ? text.replace(STRAY, (stray) => show((stray.codePointAt(0) as number) - STRAY_BASE)) : text;

export const asUrl = (text: string): string => replaceStrays(text, (byte) => `%${byte.toString(16).toUpperCase()}`);

/** The five bytes that the code page leaves out keep their numbers, as in a browser. */
export const asText = (text: string): string =>
  replaceStrays(text, (byte) => iconv().decode(Buffer.of(byte), "cp1252").replace("\ufffd", String.fromCharCode(byte)));

/** The text has no byte order mark. */
export async function* decode(chunks: AsyncIterable<Buffer>, encoding: string): AsyncGenerator<string> {
  if (encoding === UTF8) return yield* decodeUtf8(chunks);
  const decoder = iconv().getDecoder(encoding);
  for await (const chunk of chunks) yield decoder.write(chunk);
  yield decoder.end() ?? "";
}

/** Keeps the stray bytes, which a library's decoder would replace. */
async function* decodeUtf8(chunks: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let held: Buffer = Buffer.alloc(0);
  let atStart = true;
  for await (const chunk of chunks) {
    const bytes = held.length > 0 ? Buffer.concat([held, chunk]) : chunk;
    // The last character may go on in the next chunk.
    const end =
      bytes.length - (/[\xc0-\xff][\x80-\xbf]*$/.exec(bytes.subarray(-3).toString("latin1"))?.[0].length ?? 0);
    const text = withStrays(bytes.subarray(0, end));
    held = bytes.subarray(end);
    yield atStart ? text.replace(/^\ufeff/, "") : text;
    atStart &&= text === "";
  }
  yield withStrays(held).replace(/^\ufeff/, "");
}

function withStrays(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return bytes.toString("latin1").replace(SEQUENCE, (found) => {
    const some = Buffer.from(found, "latin1");
    return isUtf8(some) ? some.toString() : String.fromCodePoint(...Array.from(some, (byte) => STRAY_BASE + byte));
  });
}
