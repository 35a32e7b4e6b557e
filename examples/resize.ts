/**
 * A handler that makes each image a JPEG whose longer side is at most 256 pixels, or `POLITEGET_IMAGE_SIZE`.
 * It needs `sharp`. Use it with `--handler politeget/resize`, or copy it and change it.
 */
import { readFile, writeFile } from "node:fs/promises";
import type { FileHandler } from "politeget";
import sharp from "sharp";

const SIZE = Number(process.env.POLITEGET_IMAGE_SIZE ?? 256);
if (!Number.isInteger(SIZE) || SIZE < 1) throw new Error("POLITEGET_IMAGE_SIZE must be a number of pixels");

// Each image is seen once, and the run's threads already use the cores.
sharp.cache(false);
sharp.concurrency(1);

const resize: FileHandler = async ({ file }) => {
  const image = sharp(await readFile(file), { autoOrient: true });
  const { autoOrient: original } = await image.metadata();
  const { data, info } = await image
    .resize(SIZE, SIZE, { fit: "inside", withoutEnlargement: true })
    .flatten({ background: "white" })
    .jpeg({ quality: 95 })
    .toBuffer({ resolveWithObject: true });
  await writeFile(file, data);
  return {
    meta: { width: info.width, height: info.height, original_width: original.width, original_height: original.height },
  };
};

export default resize;
