/** Reads what a folder has stored, for `verify` and `repack`: from the disk, or else from its bucket. */

import { lstatSync, statSync } from "node:fs";
import { relative, sep } from "node:path";
import { codeOf } from "../model/errors.js";
import type { Result } from "../model/result.js";
import { formatOf } from "../store/archives/format.js";
import { type Chunks, chunksOf } from "../store/hashing.js";

/** A whole file, or `bytes` of an archive from `position`. `path` is absolute. */
export interface Extent {
  path: string;
  position: number | null;
  bytes: number;
  /** Where those bytes encode the file: its own length. */
  fileBytes?: number | undefined;
}

/** Where the file of this result is. */
export function extentOf(
  path: string,
  position: number | null,
  { bytes, length }: Pick<Result, "bytes" | "length">,
): Extent {
  return { path, position, bytes: length ?? (bytes as number), fileBytes: length ? (bytes as number) : undefined };
}

export interface Folder {
  output: string;
  upload: string | undefined;
  /** Ends the requests to the bucket. */
  signal?: AbortSignal;
}

/** Samples at most `gap` apart are one request of up to `bytes`, and so many of those are made `ahead`. */
const SPAN = { gap: 64 << 10, bytes: 4 << 20, ahead: 16 };

interface Span<File> extends Extent {
  files: File[];
  /** Where it is small, and in the bucket. */
  download?: Promise<Buffer | undefined>;
}

/** `useFile` gets each file in turn, without chunks where it is missing. It is called again if a download breaks off. */
export async function readStored<File extends Extent>(
  folder: Folder,
  files: Iterable<File>,
  useFile: (file: File, chunks: Chunks | undefined) => Promise<void>,
): Promise<void> {
  const use = (file: File, chunks: Chunks | undefined): Promise<void> =>
    useFile(
      file,
      chunks && file.fileBytes !== undefined ? formatOf(file.path).decode?.(chunks, file.fileBytes) : chunks,
    );
  const read = async ({ files, position, download }: Span<File>): Promise<void> => {
    const bytes = await download;
    for (const file of files) {
      const { path, position: start } = file;
      if (bytes)
        await use(file, [start === null ? bytes : bytes.subarray(start - (position ?? 0)).subarray(0, file.bytes)]);
      else if (isOnDisk(file)) await use(file, start === null ? chunksOf(path) : chunksOf(path, start, file.bytes));
      else if (download || !(await fromBucket(folder, file, (chunks) => use(file, chunks).then(() => true))))
        await use(file, undefined);
    }
  };
  const spans: Span<File>[] = [];
  for (const span of spansOf(files)) {
    if (folder.upload && span.bytes <= SPAN.bytes && !isOnDisk(span)) {
      span.download = fromBucket(folder, span, (chunks) => gather(chunks, span.bytes));
      // Its failure counts when its turn comes.
      span.download.catch(() => {});
    }
    if (spans.push(span) > SPAN.ahead) await read(spans.shift() as Span<File>);
  }
  for (const span of spans) await read(span);
}

function* spansOf<File extends Extent>(files: Iterable<File>): Generator<Span<File>> {
  let span: Span<File> | undefined;
  for (const file of files) {
    const { path, position, bytes } = file;
    const offset = span?.path === path && span.position !== null && position !== null ? position - span.position : -1;
    if (span && offset >= span.bytes && offset <= span.bytes + SPAN.gap && offset + bytes <= SPAN.bytes) {
      span.bytes = offset + bytes;
      span.files.push(file);
    } else {
      if (span) yield span;
      span = { path, position, bytes, files: [file] };
    }
  }
  if (span) yield span;
}

/** A link at a row's path is not its file. An archive may have been moved, and linked. */
function isOnDisk({ path, position }: Extent): boolean {
  try {
    return (position === null ? lstatSync(path) : statSync(path)).isFile();
  } catch (error) {
    if (/^(ENOENT|ENOTDIR)$/.test(codeOf(error))) return false;
    throw error;
  }
}

async function fromBucket<Value>(
  { output, upload, signal }: Folder,
  { path, position, bytes }: Extent,
  use: (chunks: AsyncIterable<Buffer>) => Promise<Value>,
): Promise<Value | undefined> {
  if (!upload) return undefined;
  const { readObject } = await import("../store/upload/get.js");
  const { placeOf, sharedS3 } = await import("../store/upload/s3.js");
  const range = position === null ? undefined : { start: position, length: bytes };
  return readObject(await sharedS3(signal), placeOf(upload, relative(output, path).replaceAll(sep, "/")), range, use);
}

/** Of an object that is longer than expected, enough to tell that. */
async function gather(chunks: AsyncIterable<Buffer>, expected: number): Promise<Buffer> {
  const all: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    all.push(chunk);
    size += chunk.length;
    if (size > expected) break;
  }
  return Buffer.concat(all);
}
