/** Bytes on their way into a file. Writes are synchronous, since all threads share libuv's four file threads. */
import { closeSync, openSync, writeSync } from "node:fs";

/** Chunks that come one after the other for one file, as TLS records do, are joined here. It is the thread's only one. */
const staging = Buffer.allocUnsafeSlow(256 * 1024);
let stagedFor: FileWriter | undefined;
let staged = 0;

/** A filling disk writes less than it is given before it gives an error. */
export function writeAt(descriptor: number, bytes: Buffer, position: number): void {
  for (let done = 0; done < bytes.length; )
    done += writeSync(descriptor, bytes, done, bytes.length - done, position + done);
}

export class FileWriter {
  readonly descriptor: number;
  /** Writes name their position, so a second writer of the same version could do no harm. */
  #position: number;
  /** What went wrong while another writer made room. */
  #fault: unknown;

  /** At position 0 the file is new. */
  constructor(path: string, position: number) {
    this.descriptor = openSync(path, position > 0 ? "r+" : "wx");
    this.#position = position;
  }

  /** The chunk is only borrowed. */
  write(chunk: Buffer): void {
    if (chunk.length > staging.length) return this.writeNow(chunk);
    if (stagedFor && stagedFor !== this) stagedFor.#giveWay();
    if (this.#fault || staged + chunk.length > staging.length) this.flush();
    staging.set(chunk, staged);
    staged += chunk.length;
    stagedFor = this;
  }

  writeNow(chunk: Buffer): void {
    this.flush();
    this.#put(chunk);
  }

  flush(): void {
    if (this.#fault) throw this.#fault;
    if (stagedFor === this) this.#put(unstage());
  }

  close(): void {
    if (stagedFor === this) unstage();
    closeSync(this.descriptor);
  }

  #giveWay(): void {
    try {
      this.flush();
    } catch {
      // It is kept, for this writer's own next call.
    }
  }

  #put(bytes: Buffer): void {
    try {
      writeAt(this.descriptor, bytes, this.#position);
      this.#position += bytes.length;
    } catch (error) {
      this.#fault = error;
      throw error;
    }
  }
}

function unstage(): Buffer {
  const bytes = staging.subarray(0, staged);
  stagedFor = undefined;
  staged = 0;
  return bytes;
}
