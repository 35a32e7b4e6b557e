/** A tar file that grows at its end, and can be cut back to any sample's. */
import { closeSync, constants, ftruncateSync, openSync, readSync, writeSync } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { Header } from "tar/header";
import { stringifyJson } from "../../model/json.js";
import type { Result } from "../../model/result.js";
import { flatten, keyOf } from "./sample.js";

const BLOCK = 512;
const BUFFER = 1 << 20;

/** Two empty blocks end an archive. */
export const END_BYTES = 2 * BLOCK;

export interface Extent {
  path: string;
  position: number;
}

export class TarFile {
  readonly #descriptor: number;
  readonly #buffer = Buffer.allocUnsafe(BUFFER);
  #written: number;
  #filled = 0;

  constructor(path: string, length: number) {
    this.#descriptor = openSync(path, constants.O_WRONLY | constants.O_CREAT);
    ftruncateSync(this.#descriptor, length);
    this.#written = length;
  }

  get length(): number {
    return this.#written + this.#filled;
  }

  /** Returns the position of the body. */
  async addSample(result: Result, caption: string | undefined, body: Extent): Promise<number> {
    const time = new Date(result.last_modified ?? result.fetched_at ?? 0);
    const mtime = time.getTime() > 0 && time.getFullYear() < 2200 ? time : new Date(0);
    const key = keyOf(result.row);
    this.#header(result.member as string, result.bytes as number, mtime);
    const position = this.length;
    await this.#copy(body, result.bytes as number);
    this.#pad();
    this.#member(`${key}.json`, stringifyJson(flatten(result, caption)), mtime);
    if (caption !== undefined) this.#member(`${key}.txt`, caption, mtime);
    return position;
  }

  flush(): void {
    for (let done = 0; done < this.#filled; ) {
      done += writeSync(this.#descriptor, this.#buffer, done, this.#filled - done, this.#written + done);
    }
    this.#written += this.#filled;
    this.#filled = 0;
  }

  finish(): void {
    this.#put(Buffer.alloc(END_BYTES));
    this.flush();
  }

  close(): void {
    closeSync(this.#descriptor);
  }

  async #copy({ path, position }: Extent, bytes: number): Promise<void> {
    const source = openSync(path, "r");
    try {
      for (let done = 0; done < bytes; ) {
        if (this.#filled === BUFFER) {
          this.flush();
          await nextTurn();
        }
        const read = readSync(
          source,
          this.#buffer,
          this.#filled,
          Math.min(BUFFER - this.#filled, bytes - done),
          position + done,
        );
        if (read === 0) throw new Error(`${path} is shorter than it was`);
        this.#filled += read;
        done += read;
      }
    } finally {
      closeSync(source);
    }
  }

  #member(name: string, text: string, mtime: Date): void {
    const bytes = Buffer.from(text);
    this.#header(name, bytes.length, mtime);
    this.#put(bytes);
    this.#pad();
  }

  #header(path: string, size: number, mtime: Date): void {
    if (this.#filled + BLOCK > BUFFER) this.flush();
    this.#buffer.fill(0, this.#filled, this.#filled + BLOCK);
    new Header({ path, size, mtime, type: "File", mode: 0o644, uid: 0, gid: 0 }).encode(this.#buffer, this.#filled);
    this.#filled += BLOCK;
  }

  #pad(): void {
    this.#put(ZEROS.subarray(0, (BLOCK - (this.length % BLOCK)) % BLOCK));
  }

  #put(bytes: Buffer): void {
    for (let done = 0; done < bytes.length; ) {
      if (this.#filled === BUFFER) this.flush();
      const copied = bytes.copy(this.#buffer, this.#filled, done);
      this.#filled += copied;
      done += copied;
    }
  }
}

const ZEROS = Buffer.alloc(BLOCK);
