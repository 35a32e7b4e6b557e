/** What a run costs the processor. Times are milliseconds of CPU time. */
import { createHash } from "node:crypto";
import type { ImageSettings } from "../../model/images.js";
import { missingPackage } from "../../runtime/optional.js";
import type { Settings } from "../../settings/settings.js";

/** Rounded from docs/performance.md. `oneThread` is the part of a row that more cores do not shorten. */
const COST = { row: 0.3, megabyte: 3, gzipMegabyte: 25, host: 0.25, handshake: 2, oneThread: 0.035 };

/** A layout's cost over that of plain files. */
const LAYOUT: Record<Settings["layout"], number> = { tree: 1, flat: 1, tar: 1.1, warc: 1.1 };

export const USUAL_FILE_SIZE = 32 << 10;

/** The picture that stands for all. `detail` is the side of its blotches, in pixels. */
export const PICTURE = { width: 800, height: 600, detail: 8 };

/** Pictures are converted for this much CPU time, and the first one is not counted. */
const MEASURING = 300;

export interface CpuCosts {
  /** For each stored row, with `resize`. */
  row: number;
  resize: number;
}

export async function costsOf({ layout, images }: Settings, fileSize: number): Promise<CpuCosts> {
  const resize = images ? await measureResize(images) : 0;
  const megabyte = COST.megabyte + (layout === "warc" ? COST.gzipMegabyte : 0);
  return { row: (COST.row + (megabyte * fileSize) / 2 ** 20) * LAYOUT[layout] + resize, resize };
}

/** Looking a host up, and one connection to it. */
export const hostCost = (url: string): number => COST.host + (/^(https|ftps):/.test(url) ? COST.handshake : 0);

/** The time for which a row with this much work keeps the machine busy. */
export function timeOnCores(work: number, threads: number, cores: number): number {
  return Math.max(work / Math.min(threads, cores), COST.oneThread);
}

/** The cost differs many times over between formats and sizes, so it is measured with the run's own code. */
async function measureResize(images: ImageSettings): Promise<number> {
  const [{ default: sharp }, { convert }] = await Promise.all([
    import("sharp"),
    import("../../../workers/images/convert.js"),
  ]).catch((error: unknown) => {
    throw missingPackage("--resize", "sharp", error);
  });
  const { width, height, detail } = PICTURE;
  const raw = { width: width / detail, height: height / detail, channels: 3 } as const;
  const noise = createHash("shake128", { outputLength: raw.width * raw.height * raw.channels }).digest();
  const job = {
    input: await sharp(noise, { raw }).resize(width, height).jpeg({ quality: 75 }).toBuffer(),
    boxes: [],
    settings: { ...images, minImageSize: undefined, maxImageArea: undefined, maxAspectRatio: undefined },
    limits: { work: Infinity, memory: Infinity },
  };
  await convert(job);
  const before = process.cpuUsage();
  for (let pictures = 1; ; pictures++) {
    await convert(job);
    const { user, system } = process.cpuUsage(before);
    const used = (user + system) / 1000;
    if (used >= MEASURING) return used / pictures;
  }
}
