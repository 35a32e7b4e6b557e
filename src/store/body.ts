/** The bytes of one download and their hashes: in memory while they are few, else in a temporary file. */

import { createHash, type Hash, hash } from "node:crypto";
import { closeSync, createReadStream, futimesSync, openSync, readFileSync, readSync, utimesSync } from "node:fs";
import { parseDate } from "../model/dates.js";
import type { Checksum } from "../model/row.js";
import { FileWriter } from "./file-writer.js";
import type { TempFiles } from "./temp-files.js";

/** What file-type needs to tell most formats. */
export const HEAD_BYTES = 4100;

/** A stream takes this much memory for each read, however small the file. */
const CHUNK = 1 << 20;

const NOTHING = Buffer.alloc(0);

/** `checksum` is by the algorithm that was asked for. */
export interface Sums {
  sha256: string;
  checksum: string;
}

export interface BodyOptions {
  /** Its length, if that is known. */
  expected?: number;
  algorithm?: Checksum["algorithm"] | undefined;
  /** It goes on from this. */
  start?: { file: string; bytes: number } | undefined;
}

export class Body {
  size: number;
  /** Relative to DIR. */
  file: string | undefined;
  readonly #temp: TempFiles;
  readonly #expected: number;
  readonly #algorithms: string[];
  #buffer: Buffer | undefined;
  #writer: FileWriter | undefined;
  /** They follow a file that is written from its start. Any other is hashed from the disk at the end. */
  #hashes: Hash[] | undefined;
  #sums: Sums | undefined;

  constructor(temp: TempFiles, { expected = 0, algorithm = "sha256", start }: BodyOptions) {
    this.#temp = temp;
    this.#expected = expected;
    this.#algorithms = algorithm === "sha256" ? [algorithm] : ["sha256", algorithm];
    this.size = start?.bytes ?? 0;
    this.file = start?.file;
    if (start) this.#writer = new FileWriter(temp.absolute(start.file), start.bytes);
  }

  /** An empty body that keeps its bytes in the same places. */
  another(): Body {
    return new Body(this.#temp, {});
  }

  /** All of it, unless it is in a file. */
  get bytes(): Buffer | undefined {
    return this.file ? undefined : (this.#buffer?.subarray(0, this.size) ?? NOTHING);
  }

  /** The chunk is only borrowed. */
  write(chunk: Buffer): void {
    if (!this.file && this.size + chunk.length > (this.#buffer?.length ?? 0)) this.#grow(this.size + chunk.length);
    if (this.#writer) {
      for (const each of this.#hashes ?? []) each.update(chunk);
      this.#writer.write(chunk);
    } else this.#buffer?.set(chunk, this.size);
    this.size += chunk.length;
  }

  /** Has all that has come in a file, and returns that. */
  flush(): string {
    const { bytes } = this;
    if (bytes) {
      this.file = this.#temp.newFile();
      this.#writer = new FileWriter(this.#temp.absolute(this.file), 0);
      if (!this.#sums) this.#hashes = this.#algorithms.map((algorithm) => createHash(algorithm).update(bytes));
      this.#writer.writeNow(bytes);
      this.#freeBuffer();
    }
    this.#writer?.flush();
    return this.file as string;
  }

  /** Has it all in a closed file with this modification time, and returns the absolute path of that. */
  toFile(lastModified: string | undefined): string {
    const path = this.#temp.absolute(this.flush());
    setTime(this.#writer?.descriptor ?? path, parseDate(lastModified) / 1000);
    this.close();
    return path;
  }

  /** Someone else has written to the file. */
  changed(size: number): void {
    this.size = size;
    this.#hashes = this.#sums = undefined;
  }

  head(): Buffer {
    if (this.bytes) return this.bytes.subarray(0, HEAD_BYTES);
    const head = Buffer.alloc(HEAD_BYTES);
    const descriptor = openSync(this.#temp.absolute(this.flush()), "r");
    try {
      return head.subarray(0, readSync(descriptor, head));
    } finally {
      closeSync(descriptor);
    }
  }

  chunks(start = 0): AsyncIterable<Buffer> | Buffer[] {
    const { bytes, size } = this;
    if (bytes) return [bytes.subarray(start)];
    const path = this.#temp.absolute(this.flush());
    if (start >= size) return [];
    if (size <= CHUNK) return [readFileSync(path).subarray(start, size)];
    return createReadStream(path, { start, end: size - 1, highWaterMark: CHUNK });
  }

  /** Its file is written up to `size`, by whomever. This hashes what it has not seen of that. */
  async catchUp(size: number): Promise<void> {
    const start = this.#hashes ? this.size : 0;
    const hashes = this.#hashes ?? this.#algorithms.map((algorithm) => createHash(algorithm));
    this.#hashes = hashes;
    this.size = size;
    for await (const chunk of this.chunks(start)) for (const each of hashes) each.update(chunk);
  }

  /** Nothing may be written after this. */
  async sums(): Promise<Sums> {
    if (this.#sums) return this.#sums;
    const { bytes } = this;
    if (!bytes && !this.#hashes) await this.catchUp(this.size);
    const hex =
      this.#hashes?.map((each) => each.digest("hex")) ?? this.#algorithms.map((name) => hash(name, bytes as Buffer));
    this.#sums = { sha256: hex[0] as string, checksum: hex.at(-1) as string };
    return this.#sums;
  }

  /** Its file stays. */
  close(): void {
    this.#writer?.close();
    this.#writer = undefined;
    this.#freeBuffer();
  }

  discard(): void {
    this.close();
    if (this.file) this.#temp.remove(this.file);
  }

  #grow(size: number): void {
    const larger = this.#temp.buffers.take(Math.max(size, this.#expected));
    if (!larger) return void this.flush();
    this.#buffer?.copy(larger, 0, 0, this.size);
    this.#freeBuffer();
    this.#buffer = larger;
  }

  #freeBuffer(): void {
    if (this.#buffer) this.#temp.buffers.giveBack(this.#buffer);
    this.#buffer = undefined;
  }
}

/** `seconds` may be NaN. A disk that refuses times costs no row: the run has warned of it. */
function setTime(file: number | string, seconds: number): void {
  if (!(seconds > 0)) return;
  try {
    if (typeof file === "number") futimesSync(file, seconds, seconds);
    else utimesSync(file, seconds, seconds);
  } catch {}
}
