/** What converting a picture will cost, as far as its header tells. */

import type { Metadata } from "sharp";
import type { Box } from "../../src/model/images.js";
import { regionOf, type Size } from "./geometry.js";

export interface Cost {
  /** In pixels of plain decoding. A core does some tens of millions a second. */
  work: number;
  /** In bytes. */
  memory: number;
}

/** Encoding a pixel takes as long as decoding this many. Blurring one takes as long for every 100 pixels of its box's side. */
const ENCODING = 5;

/** Measured for the decoders and encoders that hold a whole picture, at 8 bits a sample. */
const BYTES_PER_PIXEL = { decoding: 8, decodingAvif: 20, encoding: 16 };

/** A JPEG or PNG that is not interlaced is decoded as a stream, of which at most about this many lines are in memory. */
const LINES_HELD = 1000;

/** libjpeg writes 10 scans. Each one is a pass over the whole picture, and can be a few bytes long. */
const MOST_SCANS = 100;

/** `size` is what it is scaled to, with any padding. */
export function costOf({ width, height, format, depth, isProgressive }: Metadata, size: Size, boxes: Box[]): Cost {
  const isStreamed = (format === "jpeg" || format === "png") && !isProgressive;
  const held = width * (isStreamed ? Math.min(height, LINES_HELD) : height) * (depth === "uchar" ? 1 : 2);
  const encoded = size.width * size.height;
  const blurred = boxes
    .map((box) => regionOf(box, size))
    .reduce((sum, region) => sum + (region.width * region.height * Math.max(region.width, region.height)) / 100, 0);
  return {
    work: width * height + ENCODING * (encoded + blurred),
    memory:
      held * BYTES_PER_PIXEL[format === "heif" ? "decodingAvif" : "decoding"] + encoded * BYTES_PER_PIXEL.encoding,
  };
}

/**
 * Whether the file is a JPEG, PNG, GIF or WebP whose header is quick to read and tells its cost. An SVG's does neither,
 * and a TIFF or AVIF can be made of parts that are larger than the whole.
 */
export function isPredictable(bytes: Buffer): boolean {
  if (bytes[0] !== 0xff || bytes[1] !== 0xd8)
    return /^(\x89PNG|GIF8|RIFF.{4}WEBP)/s.test(bytes.toString("latin1", 0, 12));
  let scans = 0;
  for (let at = bytes.indexOf(0xda); at >= 0 && scans <= MOST_SCANS; at = bytes.indexOf(0xda, at + 1))
    if (bytes[at - 1] === 0xff) scans++;
  return scans <= MOST_SCANS;
}
