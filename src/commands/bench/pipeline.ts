/** What a trial does with each file, as the user's run would, and the file that it does it with. */
import type { Options } from "../../options.js";
import { missingPackage } from "../../runtime/optional.js";
import type { Settings } from "../../settings/settings.js";

const FILE_SIZE = 32 * 1024;

/** About what a picture on the web has. */
const PICTURE = { width: 800, height: 600, quality: 85 };

/** A larger `--file-size` makes a picture no larger than a camera's, 4800 by 3600. */
const SCALE = { least: 0.05, most: 6 };

/** Filters are left out, since they would skip every copy of the one picture or none. So are boxes, which no row has. */
export function pipelineOf({ layout, shardSize, handler, images }: Settings): Options {
  const { resize, imageSize, onlyIfBigger, imageFormat, imageQuality } = images ?? {};
  return { layout, shardSize, handler, resize, imageSize, onlyIfBigger, imageFormat, imageQuality };
}

/** What the simulated web serves. With `--resize` it is a JPEG, of about `size` bytes if that is given. */
export async function fileFor({ images }: Settings, size?: number): Promise<{ fileSize: number; file?: string }> {
  if (!images) return { fileSize: size ?? FILE_SIZE };
  let jpeg = await picture(1);
  if (size !== undefined)
    jpeg = await picture(Math.min(Math.max(Math.sqrt(size / jpeg.length), SCALE.least), SCALE.most));
  return { fileSize: jpeg.length, file: jpeg.toString("base64") };
}

/** Enlarged noise compresses about as well as a photo, and so costs about as much to decode. */
async function picture(scale: number): Promise<Buffer> {
  const { default: sharp } = await import("sharp").catch((error: unknown) => {
    throw missingPackage("--resize", "sharp", error);
  });
  const [width, height] = [Math.round(PICTURE.width * scale), Math.round(PICTURE.height * scale)];
  const noise = { type: "gaussian", mean: 128, sigma: 30 } as const;
  return sharp({ create: { width: width >> 2, height: height >> 2, channels: 3, background: "gray", noise } })
    .resize(width, height)
    .jpeg({ quality: PICTURE.quality })
    .toBuffer();
}
