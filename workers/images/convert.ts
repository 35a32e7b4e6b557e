/** One picture, from the bytes that came to the bytes to store. */

import sharp, { type Sharp } from "sharp";
import { messageOf } from "../../src/model/errors.js";
import type { Box, ImageSettings } from "../../src/model/images.js";
import { type Failed, failure } from "../../src/model/outcome.js";
import { type Cost, costOf } from "./cost.js";
import { filterOut, planResize, regionOf, type Size, upright } from "./geometry.js";
import { checkSamples } from "./samples.js";

const MOST_PIXELS = 250_000_000;

/** Browsers show a JPEG with stray bytes, which sharp's default refuses. Less strict still would take a cut TIFF. */
const DECODING = { failOn: "error", limitInputPixels: MOST_PIXELS, autoOrient: true } as const;

// Each picture is seen once, and the run's threads already use the cores.
sharp.cache(false);
sharp.concurrency(1);

export interface Converted {
  bytes: Buffer;
  size: Size;
  /** Of the picture standing upright. */
  original: Size;
}

export interface Job {
  /** The bytes, or the path of a file. */
  input: Buffer | string;
  boxes: Box[];
  settings: ImageSettings;
  limits: Cost;
}

/** The picture has not been decoded, since it would cost more than the job's limits. */
export interface OverLimits {
  cost: Cost;
}

export async function convert({ input, boxes, settings, limits }: Job): Promise<Converted | OverLimits | Failed> {
  try {
    const image = sharp(input, DECODING);
    const header = await image.metadata();
    const { autoOrient: original, orientation = 1, hasAlpha } = header;
    const reason = filterOut(original, settings);
    if (reason) return failure("image_filtered", reason);

    const { square, ...size } = planResize(original, settings);
    if (size.width * size.height > MOST_PIXELS) throw new Error("it is too long and thin to be resized");
    await checkSamples(input, header);
    const turned = boxes.map((box) => upright(box, orientation));
    const side = Math.max(size.width, size.height);
    const cost = costOf(header, square === "pad" ? { width: side, height: side } : size, turned);
    if (cost.work > limits.work || cost.memory > limits.memory) return { cost };

    if (hasAlpha) image.flatten({ background: "white" });
    image.resize({ ...size, fit: "fill" });
    const scaled = turned.length > 0 ? await blur(image, turned) : image;
    if (square) makeSquare(scaled, size, square);
    const { data, info } = await encode(scaled, settings).toBuffer({ resolveWithObject: true });
    return { bytes: data, size: info, original };
  } catch (error) {
    return failure("bad_image", `the file is no usable image: ${messageOf(error).split("\n")[0]?.slice(0, 200)}`);
  }
}

async function blur(image: Sharp, boxes: Box[]): Promise<Sharp> {
  const { data: pixels, info } = await image.raw().toBuffer({ resolveWithObject: true });
  const { width, height, channels } = info;
  const input = { raw: { width, height, channels }, limitInputPixels: MOST_PIXELS };
  for (const region of boxes.map((box) => regionOf(box, info))) {
    if (region.width <= 0 || region.height <= 0) continue;
    const sigma = Math.min(Math.max(region.width, region.height, 10) / 10, 1000);
    const blurred = await sharp(pixels, input).extract(region).blur(sigma).raw().toBuffer();
    const line = region.width * channels;
    for (let y = 0; y < region.height; y++)
      blurred.copy(pixels, ((region.top + y) * width + region.left) * channels, y * line, (y + 1) * line);
  }
  return sharp(pixels, input);
}

function makeSquare(image: Sharp, { width, height }: Size, how: "pad" | "crop"): void {
  const side = how === "pad" ? Math.max(width, height) : Math.min(width, height);
  const [across, down] = [Math.abs(side - width), Math.abs(side - height)];
  const [left, top] = [Math.floor(across / 2), Math.floor(down / 2)];
  if (how === "crop") image.extract({ left, top, width: side, height: side });
  else image.extend({ left, top, right: across - left, bottom: down - top, background: "white" });
}

function encode(image: Sharp, { imageFormat, imageQuality: quality }: ImageSettings): Sharp {
  if (imageFormat === "png") return image.png();
  return imageFormat === "webp" ? image.webp({ quality }) : image.jpeg({ quality, optimiseCoding: false });
}
