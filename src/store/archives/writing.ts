/** Puts samples into an archive's file, in any format. */
import { appendFileSync, closeSync, createReadStream, openSync, truncateSync, writevSync } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { writeAt } from "../file-writer.js";
import { type Chunks, chunksOf } from "../hashing.js";
import type { Sample } from "./archive.js";
import { type Framing, formatOf } from "./format.js";

/** Larger content is copied without holding its thread up. */
const COPIED_AT_ONCE = 1 << 20;

/** Content that is in memory is written at once, in one call. */
export async function writeSample(
  descriptor: number,
  position: number,
  framing: Framing,
  content: Chunks,
): Promise<void> {
  const { before, after, length } = framing;
  if (Array.isArray(content)) {
    const pieces = [before, ...content, after];
    if (writevSync(descriptor, pieces, position) < length) writeAt(descriptor, Buffer.concat(pieces), position);
    return;
  }
  let at = position + before.length;
  for await (const chunk of content) {
    writeAt(descriptor, chunk, at);
    at += chunk.length;
  }
  if (at + after.length !== position + length) throw new Error("a file has changed on its way into an archive");
  writeFraming(descriptor, position, framing);
}

/** Around content that is in its place. Gives the sample's length. */
export function writeFraming(descriptor: number, position: number, { before, after, length }: Framing): number {
  writeAt(descriptor, before, position);
  writeAt(descriptor, after, position + length - after.length);
  return length;
}

/** Cuts the file of the archive `name` to `length`, and ends it. */
export function endArchive(path: string, name: string, length: number): void {
  truncateSync(path, length);
  appendFileSync(path, formatOf(name).tail);
}

export interface Copying<Copied> {
  /** The file that has this sample now. */
  sourceOf(sample: Copied): string;
  moved(sample: Copied, position: number): void;
  signal?: AbortSignal | undefined;
}

/** Writes samples of other archives into a new file for the archive `name`, and does not end that. Gives its length. */
export async function copySamples<Copied extends Sample>(
  path: string,
  name: string,
  samples: Iterable<Copied>,
  { sourceOf, moved, signal }: Copying<Copied>,
): Promise<number> {
  const [format, descriptor] = [formatOf(name), openSync(path, "w")];
  try {
    const head = format.head(name);
    let length = head.length;
    writeAt(descriptor, head, 0);
    for (const sample of samples) {
      await nextTurn(undefined, { signal });
      sample.result.path = name;
      const framing = format.frame(sample.result, sample.caption);
      const [source, start] = [sourceOf(sample), sample.position];
      const bytes = framing.length - framing.before.length - framing.after.length;
      const content =
        bytes > COPIED_AT_ONCE
          ? createReadStream(source, { start, end: start + bytes - 1, highWaterMark: COPIED_AT_ONCE, signal })
          : chunksOf(source, start, bytes);
      await writeSample(descriptor, length, framing, content);
      moved(sample, length + format.contentOffset);
      length += framing.length;
    }
    return length;
  } finally {
    closeSync(descriptor);
  }
}
