/** Bytes on their way into a file. Writes are synchronous, since all threads share libuv's four file threads. */
import { closeSync, futimesSync, openSync, writeSync, writevSync } from "node:fs";

/** A small body is written in one call; a thousand lanes hold 64 MB at most. */
const BUFFER = 64 * 1024;

export class Spool {
  readonly #path: () => string;
  #descriptor: number | undefined;
  #pending: Buffer[] = [];
  #written: number;
  /** In the file or pending. */
  bytes: number;

  /** `path` is asked when the file is first needed. It holds `bytes` already. */
  constructor(path: () => string, bytes: number) {
    this.#path = path;
    this.#written = this.bytes = bytes;
  }

  write(chunk: Buffer): void {
    this.#pending.push(chunk);
    this.bytes += chunk.length;
    if (this.bytes - this.#written >= BUFFER) this.flush();
  }

  /** Writes name their position, so a second writer of the same version could do no harm. */
  flush(): number {
    this.#descriptor ??= openSync(this.#path(), this.#written > 0 ? "r+" : "wx");
    if (this.#pending.length === 0) return this.#descriptor;
    const pending = this.#pending;
    const start = this.#written;
    this.#pending = [];
    this.#written += writevSync(this.#descriptor, pending, start);
    // A filling disk writes less than it is given before it gives an error.
    while (this.#written < this.bytes) {
      const rest = Buffer.concat(pending).subarray(this.#written - start);
      this.#written += writeSync(this.#descriptor, rest, 0, rest.length, this.#written);
    }
    return this.#descriptor;
  }

  /** `modified` is in seconds, or NaN. */
  finish(modified: number): void {
    const descriptor = this.flush();
    if (modified > 0) futimesSync(descriptor, modified, modified);
    this.close();
  }

  close(): void {
    const descriptor = this.#descriptor;
    this.#descriptor = undefined;
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
