/** Sizes and places in a picture. Nothing here touches a pixel. */
import type { Box, ImageSettings } from "../../src/model/images.js";

export interface Size {
  width: number;
  height: number;
}

export interface Region extends Size {
  left: number;
  top: number;
}

/** Why the filters leave this picture out, if they do. */
export function filterOut({ width, height }: Size, settings: ImageSettings): string | undefined {
  const { minImageSize = 0, maxImageArea = Infinity, maxAspectRatio = Infinity } = settings;
  const [shorter, longer] = [Math.min(width, height), Math.max(width, height)];
  const size = `the image has ${width} x ${height} pixels`;
  if (shorter < minImageSize) return `${size} (--min-image-size)`;
  if (width * height > maxImageArea) return `${size} (--max-image-area)`;
  return longer / shorter > maxAspectRatio ? `${size} (--max-aspect-ratio)` : undefined;
}

/** The size to scale to, and whether it is then padded or cropped to a square. */
export function planResize({ width, height }: Size, settings: ImageSettings): Size & { square?: "pad" | "crop" } {
  const { resize, imageSize, onlyIfBigger } = settings;
  const side = resize === "keep_ratio" || resize === "center_crop" ? Math.min(width, height) : Math.max(width, height);
  if (resize === "no" || (onlyIfBigger && side <= imageSize)) return { width, height };
  const scaled = (length: number): number => Math.max(Math.round((length * imageSize) / side), 1);
  const size = { width: scaled(width), height: scaled(height) };
  if (resize === "border") return { ...size, square: "pad" };
  return resize === "center_crop" ? { ...size, square: "crop" } : size;
}

/** Where a box is once the picture stands upright. EXIF's orientations 5 to 8 swap the axes, and some mirror them. */
export function upright([left, top, right, bottom]: Box, orientation: number): Box {
  const [x0, y0, x1, y1] = orientation >= 5 ? [top, left, bottom, right] : [left, top, right, bottom];
  const [newLeft, newRight] = [2, 3, 6, 7].includes(orientation) ? [1 - x1, 1 - x0] : [x0, x1];
  const [newTop, newBottom] = [3, 4, 7, 8].includes(orientation) ? [1 - y1, 1 - y0] : [y0, y1];
  return [newLeft, newTop, newRight, newBottom];
}

/** A box's pixels, grown by a tenth of its longer side and cut at the picture's edges. They may be none. */
export function regionOf([x0, y0, x1, y1]: Box, { width, height }: Size): Region {
  const margin = Math.max((x1 - x0) * width, (y1 - y0) * height) / 10;
  const left = Math.max(Math.floor(x0 * width - margin), 0);
  const top = Math.max(Math.floor(y0 * height - margin), 0);
  const right = Math.min(Math.ceil(x1 * width + margin), width);
  const bottom = Math.min(Math.ceil(y1 * height + margin), height);
  return { left, top, width: right - left, height: bottom - top };
}
