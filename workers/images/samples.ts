/** Whether a picture's samples tell its colours. Where they do not, sharp would still make a picture, but a wrong one. */

import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import type { Metadata } from "sharp";

/** Nothing says which floating-point, signed or 32-bit value is white. */
const KNOWN = ["uchar b-w", "uchar srgb", "uchar cmyk", "ushort grey16", "ushort rgb16"];

/** sharp gets the transparency of these wrong. */
const KNOWN_IF_OPAQUE = ["ushort cmyk", "short labs"];

const EXTRA_SAMPLES = { tag: 338, unspecified: 0 };

/** Tags are sorted, and fewer than this come before any that is read here. */
const MOST_TAGS = 100;

export async function checkSamples(
  input: Buffer | string,
  { format, depth, space, hasAlpha }: Metadata,
): Promise<void> {
  const kind = `${depth} ${space}`;
  if (!KNOWN.includes(kind) && (hasAlpha || !KNOWN_IF_OPAQUE.includes(kind)))
    throw new Error(`its samples (${depth}, ${space}${hasAlpha ? ", with alpha" : ""}) have no certain colours in RGB`);
  if (format === "tiff" && hasAlpha && (await tiffTag(input, EXTRA_SAMPLES.tag)) === EXTRA_SAMPLES.unspecified)
    throw new Error("it has a further channel, such as infrared, that would be taken for transparency");
}

/** The first value of a tag of 16-bit numbers, in the first directory of a TIFF or BigTIFF. sharp shows no tags. */
async function tiffTag(input: Buffer | string, tag: number): Promise<number | undefined> {
  const read = async (start: number, length: number): Promise<DataView> => {
    const bytes =
      typeof input === "string"
        ? await buffer(createReadStream(input, { start, end: start + length - 1 }))
        : input.subarray(start, start + length);
    return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  };
  const head = await read(0, 16);
  const little = head.getUint8(0) === 0x49;
  const isBig = head.getUint16(2, little) === 43;
  const [first, step, value] = isBig ? [8, 20, 12] : [2, 12, 8];
  const start = isBig ? Number(head.getBigUint64(8, little)) : head.getUint32(4, little);
  const directory = await read(start, first + step * MOST_TAGS);
  const count = isBig ? Number(directory.getBigUint64(0, little)) : directory.getUint16(0, little);
  for (let index = 0; index < Math.min(count, MOST_TAGS); index++) {
    const at = first + step * index;
    if (directory.getUint16(at, little) === tag) return directory.getUint16(at + value, little);
  }
  return undefined;
}
