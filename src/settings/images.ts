/** The image options of a run. A folder keeps those of its first run, so that all its pictures are alike. */
import { UsageError } from "../model/errors.js";
import type { ImageSettings } from "../model/images.js";
import { dashed, GROUPS, type ParsedOptions } from "../options.js";

const NAMES = Object.keys(GROUPS.Images) as (keyof ImageSettings)[];

/** `last` is what the output folder remembers, if it has had a run. */
export function settleImages(
  given: ParsedOptions,
  last: { images?: ImageSettings | undefined } | undefined,
): ImageSettings | undefined {
  const asked = NAMES.filter((name) => given[name] !== undefined && (given[name] !== false || last?.images));
  if (last) {
    const other = asked.find((name) => given[name] !== last.images?.[name]);
    if (!other) return last.images;
    const [flag, kept] = [`--${dashed(other)}`, last.images?.[other]];
    const made =
      kept === undefined || kept === false ? `without ${flag}` : `with ${flag}${kept === true ? "" : ` ${kept}`}`;
    throw new UsageError(`${given.output} was made ${made}: leave that option out, or use another folder`);
  }
  const { resize, imageSize = 256, onlyIfBigger = false, imageFormat = "jpg", imageQuality = 95 } = given;
  const { minImageSize, maxImageArea, maxAspectRatio, blurColumn } = given;
  if (!resize && asked[0]) {
    throw new UsageError(`--${dashed(asked[0])} needs --resize, as in --resize border; --resize no keeps each size`);
  }
  const filters = { minImageSize, maxImageArea, maxAspectRatio };
  return resize && { resize, imageSize, onlyIfBigger, imageFormat, imageQuality, ...filters, blurColumn };
}
