import assert from "node:assert/strict";
import { test } from "node:test";
import sharp from "sharp";
import { readBoxes } from "../../dist/src/lists/boxes.js";
import { convert } from "../../dist/workers/images/convert.js";
import { isPredictable } from "../../dist/workers/images/cost.js";
import { endlessSvg, plain, stripes, tiffOf } from "../support/pictures.js";

const USUAL = { resize: "border", imageSize: 100, onlyIfBigger: false, imageFormat: "png", imageQuality: 95 };
const UNLIMITED = { work: Infinity, memory: Infinity };

async function converted(input, settings = {}, boxes = []) {
  const picture = await convert({ input, boxes, settings: { ...USUAL, ...settings }, limits: UNLIMITED });
  if (picture.error) return picture;
  const { data, info } = await sharp(picture.bytes).raw().toBuffer({ resolveWithObject: true });
  const { channels, depth, space } = await sharp(picture.bytes).metadata();
  assert.deepEqual([channels, depth, space], [3, "uchar", "srgb"]);
  const at = (x, y) => [...data.subarray(3 * (y * info.width + x), 3 * (y * info.width + x + 1))];
  return { shape: [info.width, info.height], original: picture.original, at };
}

const near = (pixel, wanted, by = 12) =>
  assert.ok(
    pixel.every((value, index) => Math.abs(value - wanted[index]) <= by),
    `${pixel} for ${wanted}`,
  );

test("each mode gives its shape, and a small picture is left as it is on request", async () => {
  const [wide, small] = await Promise.all([plain(401, 200).jpeg().toBuffer(), plain(20, 40).png().toBuffer()]);
  const shapes = {
    border: [100, 100, 100, 100],
    keep_ratio: [201, 100, 100, 200],
    keep_ratio_largest: [100, 50, 50, 100],
    center_crop: [100, 100, 100, 100],
    no: [401, 200, 20, 40],
  };
  for (const [resize, wanted] of Object.entries(shapes)) {
    const both = await Promise.all([wide, small].map((input) => converted(input, { resize })));
    assert.deepEqual(
      both.flatMap(({ shape }) => shape),
      wanted,
      resize,
    );
    near(both[0].at(1, 1), resize === "border" ? [255, 255, 255] : [200, 30, 30]);
    assert.deepEqual((await converted(small, { resize, onlyIfBigger: true })).shape, [20, 40]);
  }
});

test("a cut, empty, enormous or foreign file is a bad image", async () => {
  const whole = await Promise.all(
    ["jpeg", "png", "webp"].map((format) => stripes(300, 300).toFormat(format).toBuffer()),
  );
  const enormous = Buffer.from(whole[0]);
  enormous.fill(0x70, enormous.indexOf("ffc0", 0, "hex") + 5, enormous.indexOf("ffc0", 0, "hex") + 9);
  const cut = whole.map((bytes) => bytes.subarray(0, Math.floor(bytes.length * 0.7)));
  // With its directory at the end, a TIFF that is cut has none. So the rows of this one are made to lie beyond its end.
  const tiff = await stripes(64, 64).tiff({ compression: "none" }).toBuffer();
  tiff.writeUInt32LE(tiff.length - 4000, tiff.indexOf("1101040001000000", 0, "hex") + 8);
  for (const input of [...cut, tiff, enormous, Buffer.alloc(0), Buffer.from("<html>gone</html>")])
    assert.equal((await converted(input)).error, "bad_image");
  assert.equal((await converted(await plain(1, 30_000).png().toBuffer(), { resize: "keep_ratio" })).error, "bad_image");
});

test("a JPEG with stray bytes is decoded, as a browser would", async () => {
  const jpeg = await plain(64, 64).jpeg().toBuffer();
  const at = jpeg.indexOf("ffda", 0, "hex");
  near(
    (await converted(Buffer.concat([jpeg.subarray(0, at), Buffer.from("stray"), jpeg.subarray(at)]))).at(50, 50),
    [200, 30, 30],
  );
});

test("animated, CMYK, 16-bit, grey and transparent pictures become plain RGB", async () => {
  const frames = await Promise.all([plain(50, 50), plain(50, 50, "blue")].map((frame) => frame.png().toBuffer()));
  const cases = [
    [sharp(frames, { join: { animated: true } }).gif(), [200, 30, 30]],
    [plain(50, 50).withIccProfile("cmyk").toColourspace("cmyk").jpeg(), [200, 30, 30], 30],
    [plain(50, 50).toColourspace("rgb16").png(), [200, 30, 30]],
    [plain(50, 50, "#555").toColourspace("b-w").jpeg(), [85, 85, 85]],
    [plain(50, 50, "#0000", 4).toColourspace("b-w").png(), [255, 255, 255]],
    [plain(50, 50, "#0000", 4).toColourspace("grey16").png(), [255, 255, 255]],
    [plain(50, 50, "#00000080", 4).webp(), [127, 127, 127]],
  ];
  for (const [image, colour, by] of cases) {
    const input = await image.toBuffer();
    for (const boxes of [[], [[0.1, 0.1, 0.9, 0.9]]]) {
      const { shape, original, at } = await converted(input, {}, boxes);
      assert.deepEqual([shape, original], [[100, 100], { width: 50, height: 50 }]);
      near(at(50, 50), colour, by);
    }
  }
});

test("a TIFF has its true colours, or is a bad image where its samples do not tell them", async () => {
  const known = [
    [await plain(16, 16, "#0000", 4).tiff({ compression: "lzw", bigtiff: true }).toBuffer(), [255, 255, 255]],
    [tiffOf(Uint16Array.of(0x6666), 1), [102, 102, 102]],
    [tiffOf(Uint16Array.of(0x9999), 0), [102, 102, 102]],
    [tiffOf(Uint16Array.of(0xcccc, 0x6666, 0x3333, 0x8000), 2, 2), [229, 178, 153]],
    [tiffOf(Uint16Array.of(0, 0, 0, 0), 5), [255, 255, 255]],
    [tiffOf(Uint8Array.of(0, 0, 0, 255, 0), 5, 2), [255, 255, 255]],
    [tiffOf(Uint16Array.of(0x8000, 0, 0), 8), [119, 119, 119]],
  ];
  for (const [input, colour] of known) near((await converted(input)).at(50, 50), colour);
  const uncertain = [Float32Array, Float64Array, Int8Array, Int16Array, Int32Array, Uint32Array].flatMap((Samples) => [
    tiffOf(Samples.of(100), 1),
    tiffOf(Samples.of(100, 50, 1), 2),
  ]);
  const transparent = [tiffOf(Uint16Array.of(0, 0, 0, 9, 9), 5, 2), tiffOf(Uint16Array.of(9, 0, 0, 9), 8, 2)];
  const infrared = tiffOf(Uint8Array.of(200, 100, 50, 20), 2, 0);
  for (const input of [...uncertain, ...transparent, infrared])
    assert.equal((await converted(input)).error, "bad_image");
});

test("a picture that may take long is known before it is decoded", async () => {
  const jpeg = await plain(800, 600).jpeg({ progressive: true }).toBuffer();
  const lastScan = jpeg.subarray(jpeg.lastIndexOf("ffda", undefined, "hex"), -2);
  const manyScans = Buffer.concat([jpeg.subarray(0, -2), ...Array(200).fill(lastScan), jpeg.subarray(-2)]);
  const others = await Promise.all(["png", "gif", "webp", "tiff"].map((name) => plain(9, 9).toFormat(name).toBuffer()));
  const predictable = [jpeg, manyScans, endlessSvg(), ...others].map(isPredictable);
  assert.deepEqual(predictable, [true, false, false, true, true, true, false]);

  const isOver = async (settings, boxes = []) => {
    const limits = { work: 4_000_000, memory: Infinity };
    return "cost" in (await convert({ input: jpeg, boxes, settings: { ...USUAL, ...settings }, limits }));
  };
  const jobs = [isOver({ resize: "no" }), isOver({ imageSize: 2000 }), isOver({ resize: "no" }, [[0, 0, 1, 1]])];
  assert.deepEqual(await Promise.all(jobs), [false, true, true]);
});

test("a box lands on the same pixels however EXIF turns the picture, and whatever pads or crops it", async () => {
  const face = { input: await stripes(60, 60).png().toBuffer(), left: 140, top: 20 };
  const stored = await plain(400, 200, "#888").composite([face]).png().toBuffer();
  const box = [140 / 400, 20 / 200, 200 / 400, 80 / 200];
  const darkest = ({ shape: [width, height], at }) =>
    Math.min(
      ...Array.from({ length: height }, (_, y) => Math.min(...Array.from({ length: width }, (_, x) => at(x, y)[1]))),
    );
  for (let orientation = 1; orientation <= 8; orientation++) {
    const input = await sharp(stored).withMetadata({ orientation }).jpeg({ quality: 100 }).toBuffer();
    const settings = [
      { resize: "no" },
      { resize: "border", imageSize: 400 },
      { resize: "center_crop", imageSize: 200 },
    ][orientation % 3];
    const [before, after] = await Promise.all([converted(input, settings), converted(input, settings, [box])]);
    assert.equal(after.original.width, orientation < 5 ? 400 : 200);
    assert.ok(darkest(before) < 40 && darkest(after) > 100, `orientation ${orientation}`);
  }
});

test("the filters judge the original", async () => {
  const input = await plain(300, 50).png().toBuffer();
  for (const filter of [{ minImageSize: 51 }, { maxImageArea: 14_999 }, { maxAspectRatio: 5.9 }])
    assert.equal((await converted(input, filter)).error, "image_filtered");
  assert.deepEqual(
    (await converted(input, { minImageSize: 50, maxImageArea: 15_000, maxAspectRatio: 6 })).shape,
    [100, 100],
  );
});

test("boxes are read from lists and from JSON text, and anything else is refused", () => {
  const box = [0, 0.25, 0.5, 1.01];
  for (const cell of [[box], box, JSON.stringify([box])]) assert.deepEqual(readBoxes(cell), [box]);
  for (const cell of [null, undefined, "", " [] ", []]) assert.deepEqual(readBoxes(cell), []);
  for (const cell of ["face", 3, [[10, 20, 80, 90]], [[0.5, 0, 0.2, 1]], [[0, 0, 1]], [["0", 0, 1, 1]], [null]])
    assert.equal(readBoxes(cell), undefined);
});
