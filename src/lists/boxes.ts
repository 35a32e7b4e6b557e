/** The boxes of `--blur-column`. */
import type { Box } from "../model/images.js";

/** Each costs a pass over its pixels. */
const MOST_BOXES = 1000;

/** Face detectors let a box run a little over the edge. Far more than that is a box in pixels. */
const OVERHANG = 0.5;

function isBox(value: unknown): value is Box {
  if (!Array.isArray(value) || value.length !== 4) return false;
  const [left, top, right, bottom] = value;
  const isShare = (each: unknown): boolean => typeof each === "number" && each >= -OVERHANG && each <= 1 + OVERHANG;
  return value.every(isShare) && left <= right && top <= bottom;
}

/** A cell holds a list of boxes or one box, as it is or as JSON. Gives undefined for anything else. */
export function readBoxes(cell: unknown): Box[] | undefined {
  let value = cell ?? [];
  try {
    if (typeof value === "string") value = JSON.parse(value.trim() || "null") ?? [];
  } catch {
    return undefined;
  }
  const boxes = isBox(value) ? [value] : value;
  return Array.isArray(boxes) && boxes.length <= MOST_BOXES && boxes.every(isBox) ? boxes : undefined;
}
