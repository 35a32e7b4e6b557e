/**
 * Bytes on their way into a file. Writes are synchronous, since all threads share libuv's four file threads. A chunk is
 * only borrowed: it is written or copied before `write` returns.
 */
import { closeSync, futimesSync, openSync, utimesSync, writeSync } from "node:fs";

/** Chunks that come one after the other for one file, as TLS records do, are joined here. It is the thread's only one. */
const staging = Buffer.allocUnsafeSlow(256 * 1024);
let stagedFor: FileWriter | undefined;

/** `modified` is in seconds, or NaN. A disk that refuses times costs no row: the run has warned of it. */
export function setTime(file: number | string, modified: number): void {
  if (!(modified > 0)) return;
  try {
    if (typeof file === "number") futimesSync(file, modified, modified);
    else utimesSync(file, modified, modified);
  } catch {}
}

export class FileWriter {
  readonly #path: () => string;
  #descriptor: number | undefined;
  #written: number;
  /** What went wrong while another spool made room. */
  #fault: unknown;
  /** In the file or staged. */
  bytes: number;

  /** `path` is asked when the file is first needed. It holds `bytes` already. */
  constructor(path: () => string, bytes: number) {
    this.#path = path;
    this.#written = this.bytes = bytes;
  }

  /** `isLast` saves the copy where nothing more is to come. */
  write(chunk: Buffer, isLast: boolean): void {
    if (stagedFor && stagedFor !== this) stagedFor.#giveWay();
    if (this.#fault || this.bytes - this.#written + chunk.length > staging.length) this.flush();
    const staged = this.bytes - this.#written;
    this.bytes += chunk.length;
    if (staged === 0 && (isLast || chunk.length > staging.length)) return this.#put(chunk);
    staging.set(chunk, staged);
    stagedFor = this;
  }

  flush(): number {
    if (this.#fault) throw this.#fault;
    const isStaged = stagedFor === this;
    if (isStaged) stagedFor = undefined;
    this.#put(staging, isStaged ? this.bytes - this.#written : 0);
    return this.#descriptor as number;
  }

  /** `modified` is in seconds, or NaN. */
  finish(modified: number): void {
    const descriptor = this.flush();
    setTime(descriptor, modified);
    this.close();
  }

  close(): void {
    const descriptor = this.#descriptor;
    if (stagedFor === this) stagedFor = undefined;
    this.#descriptor = undefined;
    if (descriptor !== undefined) closeSync(descriptor);
  }

  #giveWay(): void {
    try {
      this.flush();
    } catch {
      // It is kept, for this spool's own next call.
    }
  }

  /** Writes name their position, so a second writer of the same version could do no harm. */
  #put(bytes: Buffer, length = bytes.length): void {
    try {
      this.#descriptor ??= openSync(this.#path(), this.#written > 0 ? "r+" : "wx");
      // A filling disk writes less than it is given before it gives an error.
      for (let done = 0; done < length; )
        done += writeSync(this.#descriptor, bytes, done, length - done, this.#written + done);
      this.#written += length;
    } catch (error) {
      this.#fault = error;
      throw error;
    }
  }
}
