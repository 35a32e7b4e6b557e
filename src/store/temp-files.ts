/** A thread's unfinished files: temporary ones in a folder of its own, and partial ones that a later attempt can find. */

import { randomBytes } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { PARTIAL, TEMPORARY } from "../model/places.js";
import { Buffers } from "./buffers.js";

/** The start of one version of a file. */
export interface PartialFile {
  /** Relative to DIR. */
  file: string;
  bytes: number;
  validator: string;
  /** Where the validator is a date, the tag may be a weak one. */
  etag: string | undefined;
  /** 0 if unknown. */
  total: number;
}

export class TempFiles {
  readonly buffers: Buffers;
  readonly #root: string;
  readonly #name = randomBytes(6).toString("hex");
  #files = 0;

  constructor(root: string, buffers = new Buffers()) {
    this.buffers = buffers;
    this.#root = root;
  }

  absolute(file: string): string {
    return `${this.#root}/${file}`;
  }

  /** A name that no other thread or machine uses, relative to DIR. */
  newFile(): string {
    if (this.#files === 0) mkdirSync(this.absolute(`${TEMPORARY}/${this.#name}`), { recursive: true });
    return `${TEMPORARY}/${this.#name}/${++this.#files}`;
  }

  findPartial(id: number): PartialFile | undefined {
    try {
      const { name, validator, etag, total } = JSON.parse(readFileSync(this.#note(id), "utf8")) as Record<
        string,
        unknown
      >;
      if (typeof name !== "string" || !/^[\w-]+$/.test(name) || typeof validator !== "string") return undefined;
      const file = `${PARTIAL}/${name}`;
      const bytes = statSync(this.absolute(file)).size;
      return bytes > 0 ? { file, bytes, validator, etag: etag as string | undefined, total: Number(total) } : undefined;
    } catch {
      // There is none, or a kill came between the file and its note.
      return undefined;
    }
  }

  /**
   * Makes `file` the fetch's partial file, under a name that only this attempt knows, and returns that. A worker whose
   * lease has passed on can then no longer publish it.
   */
  keep(file: string, id: number, version: Omit<PartialFile, "file" | "bytes">): string {
    const name = `${id}-${this.#name}-${randomBytes(3).toString("hex")}`;
    const earlier = this.findPartial(id)?.file;
    if (earlier && earlier !== file) this.remove(earlier);
    mkdirSync(this.absolute(PARTIAL), { recursive: true });
    writeFileSync(this.#note(id), JSON.stringify({ name, ...version }));
    renameSync(this.absolute(file), this.absolute(`${PARTIAL}/${name}`));
    return `${PARTIAL}/${name}`;
  }

  /** Removes the fetch's partial file and its note; `except` is in use and stays. */
  removePartial(id: number, except?: string): void {
    const file = this.findPartial(id)?.file;
    if (file && file !== except) this.remove(file);
    rmSync(this.#note(id), { force: true });
  }

  remove(file: string): void {
    rmSync(this.absolute(file), { force: true });
  }

  #note(id: number): string {
    return this.absolute(`${PARTIAL}/${id}.json`);
  }
}
