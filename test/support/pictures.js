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

/**
 * An uncompressed TIFF of 16 x 16 pixels that all have the samples of `pixel`, a typed array.
 * `photometric` is 0 for white-is-zero, 1 for grey, 2 for RGB, 5 for CMYK and 8 for Lab. `extra` says what its last sample is.
 */
export function tiffOf(pixel, photometric, extra) {
  const samples = Buffer.alloc(256 * pixel.byteLength, Buffer.from(pixel.buffer));
  const sampleFormat = { U: 1, I: 2, F: 3 }[pixel.constructor.name[0]];
  const tags = [
    [256, 16],
    [257, 16],
    [258, 8 * pixel.BYTES_PER_ELEMENT],
    [262, photometric],
    [273, 8],
    [277, pixel.length],
    [279, samples.length],
    ...(extra === undefined ? [] : [[338, extra]]),
    [339, sampleFormat],
  ];
  const head = Buffer.from("II*\0\0\0\0\0", "latin1");
  head.writeUInt32LE(8 + samples.length, 4);
  const directory = Uint16Array.from([tags.length, ...tags.flatMap(([tag, value]) => [tag, 3, 1, 0, value, 0]), 0, 0]);
  return Buffer.concat([head, samples, Buffer.from(directory.buffer)]);
}

/** A small SVG that takes many minutes to draw: a costly filter, used 100,000 times. */
export function endlessSvg() {
  const level = (n) => `<g id="n${n + 1}">${`<use href="#n${n}"/>`.repeat(10)}</g>`;
  const noise = '<filter id="noise"><feTurbulence baseFrequency="0.2" numOctaves="8"/></filter>';
  const parts = `${noise}<rect id="n0" width="200" height="200" filter="url(#noise)"/>${[0, 1, 2, 3, 4].map(level).join("")}`;
  return Buffer.from(
    `<svg xmlns="http://www.w3.org/2000/svg" width="200" height="200"><defs>${parts}</defs><use href="#n5"/></svg>`,
  );
}
