/** Hashes of files and streams. */
import { createHash } from "node:crypto";
import { closeSync, createReadStream, openSync, readSync } from "node:fs";

export type Chunks = Iterable<Buffer> | AsyncIterable<Buffer>;

const CHUNK = 1 << 20;

/** The thread's only one, so it reads one file at a time. */
let buffer: Buffer | undefined;

/** `length` bytes of a file from `start`, or fewer where it ends. Each chunk is only borrowed. */
export function* chunksOf(path: string, start = 0, length = Infinity): Generator<Buffer> {
  buffer ??= Buffer.allocUnsafeSlow(CHUNK);
  const descriptor = openSync(path, "r");
  try {
    for (let done = 0, read = -1; read !== 0 && done < length; done += read) {
      read = readSync(descriptor, buffer, 0, Math.min(CHUNK, length - done), start + done);
      if (read > 0) yield buffer.subarray(0, read);
    }
  } finally {
    closeSync(descriptor);
  }
}

/** It holds its thread up until it is done. */
export function sha256Sync(chunks: Iterable<Buffer>): string {
  const hash = createHash("sha256");
  for (const chunk of chunks) hash.update(chunk);
  return hash.digest("hex");
}

export async function sha256Of(chunks: Chunks): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of chunks) hash.update(chunk);
  return hash.digest("hex");
}

export const sha256OfFile = (path: string, signal?: AbortSignal): Promise<string> =>
  sha256Of(createReadStream(path, { highWaterMark: CHUNK, signal }));
