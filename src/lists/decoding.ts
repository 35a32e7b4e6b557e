/**
 * Bytes to text. A byte that is not UTF-8 is carried as a private character until it is known where it stands: in a
 * URL it is percent-encoded, and anywhere else read as Windows-1252.
 */
import { isUtf8 } from "node:buffer";

const CARRIERS = 0x10ff00;
const CARRIED = /\udbff[\udf80-\udfff]/g;

/** The characters of the bytes from 0x80. From 0xA0 on, the code page is Latin-1. */
const WINDOWS_1252 = "€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";

const byteOf = (carrier: string): number => (carrier.codePointAt(0) as number) - CARRIERS;

export function asUrl(text: string): string {
  return text.includes("\udbff")
    ? text.replace(CARRIED, (found) => `%${byteOf(found).toString(16).toUpperCase()}`)
    : text;
}

export function asText(text: string): string {
  if (!text.includes("\udbff")) return text;
  return text.replace(CARRIED, (found) => WINDOWS_1252[byteOf(found) - 0x80] ?? String.fromCharCode(byteOf(found)));
}

const lengthOf = (lead: number): number => (lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc0 ? 2 : 1);

function decodeLeniently(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return bytes.toString("latin1").replace(/[\x80-\xff][\x80-\xbf]*/g, (run) => {
    const sequence = Buffer.from(run.slice(0, lengthOf(run.charCodeAt(0))), "latin1");
    const good = isUtf8(sequence) ? sequence.length : 0;
    const rest = [...run.slice(good)].map((byte) => String.fromCodePoint(CARRIERS + byte.charCodeAt(0)));
    return sequence.toString("utf8", 0, good) + rest.join("");
  });
}

/** By the byte order mark, or by the zero bytes between the letters. */
export function utf16Of([first, second, third, fourth]: Buffer): "utf-16le" | "utf-16be" | undefined {
  if ((first === 0xff && second === 0xfe && (third || fourth)) || (first && second === 0 && third && fourth === 0))
    return "utf-16le";
  return (first === 0xfe && second === 0xff) || (first === 0 && second && third === 0 && fourth)
    ? "utf-16be"
    : undefined;
}

/** The text has no byte order mark. */
export async function* decode(chunks: AsyncIterable<Buffer>, head: Buffer): AsyncGenerator<string> {
  const utf16 = utf16Of(head);
  if (utf16) {
    const decoder = new TextDecoder(utf16);
    for await (const chunk of chunks) yield decoder.decode(chunk, { stream: true });
    return;
  }
  let carried: Buffer = Buffer.alloc(0);
  let isFirst = true;
  for await (const chunk of chunks) {
    const bytes = carried.length > 0 ? Buffer.concat([carried, chunk]) : chunk;
    const back = [1, 2, 3].find(
      (count) =>
        lengthOf(bytes[bytes.length - count] ?? 0) > count &&
        bytes.subarray(bytes.length - count + 1).every((byte) => byte >> 6 === 2),
    );
    carried = bytes.subarray(bytes.length - (back ?? 0));
    const text = decodeLeniently(bytes.subarray(0, bytes.length - carried.length));
    yield isFirst ? text.replace(/^\ufeff/, "") : text;
    isFirst &&= text === "";
  }
  if (carried.length > 0) yield decodeLeniently(carried);
}
