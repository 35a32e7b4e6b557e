import sharp from "sharp";

export const plain = (width, height, background = "#c81e1e", channels = 3) =>
  sharp({ create: { width, height, channels, background } });

/** Black and white, two pixels each. */
export function stripes(width, height) {
  const pixels = Buffer.from(
    Array.from({ length: width * height * 3 }, (_, at) => ((Math.floor(at / 3) % width) & 2 ? 255 : 0)),
  );
  return sharp(pixels, { raw: { width, height, channels: 3 } });
}
