/** A thread's unfinished files: temporary ones in a folder of its own, and partial ones that a later attempt can find. */

import { randomBytes } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { PARTIAL, TEMPORARY } from "../model/places.js";
import { Buffers } from "./buffers.js";
import type { Span } from "./pieces.js";

/** The start of one version of a file. */
export interface PartialFile {
  /** Relative to DIR. */
  file: string;
  /** How many it has from its start. */
  bytes: number;
  /** Empty for the copy of a user's file, which only a checksum can vouch for. */
  validator: string;
  /** Where the validator is a date, the tag may be a weak one. */
  etag: string | undefined;
  /** 0 if unknown. */
  total: number;
  /** Of a file that was split, and so may have holes: all that it has. */
  written?: Span[] | undefined;
  /** Where only the bytes up to here are wanted. */
  until?: number;
}

export type Version = Pick<PartialFile, "validator" | "etag" | "total" | "written">;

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
      const { name, ...version } = JSON.parse(readFileSync(this.#note(id), "utf8")) as Version & { name: unknown };
      if (typeof name !== "string" || !/^[\w-]+$/.test(name) || typeof version.validator !== "string") return undefined;
      const file = `${PARTIAL}/${name}`;
      const { size } = statSync(this.absolute(file));
      const { written, total } = version;
      if (written && (written[0]?.[0] !== 0 || written.some(([, end]) => end > size))) return undefined;
      // A range cannot be empty, so of a file that is all there the last byte is asked for again.
      const bytes = Math.min(written?.[0]?.[1] ?? size, (total || Infinity) - 1);
      return bytes > 0 ? { ...version, file, bytes } : undefined;
    } catch {
      // There is none, or a kill came between the file and its note.
      return undefined;
    }
  }

  /**
   * Makes `file` the fetch's partial file, under a name that only this attempt knows, and returns that. A worker whose
   * lease has passed on can then no longer publish it.
   */
  keep(file: string, id: number, version: Version): string {
    const name = `${id}-${this.#name}-${randomBytes(3).toString("hex")}`;
    const earlier = this.findPartial(id)?.file;
    if (earlier && earlier !== file) this.remove(earlier);
    mkdirSync(this.absolute(PARTIAL), { recursive: true });
    writeFileSync(this.#note(id), JSON.stringify({ name, ...version }));
    renameSync(this.absolute(file), this.absolute(`${PARTIAL}/${name}`));
    return `${PARTIAL}/${name}`;
  }

  /** Writes the note of a kept file again. A kill leaves the old note or the new. */
  note(file: string, id: number, version: Version): void {
    const temporary = this.absolute(this.newFile());
    writeFileSync(temporary, JSON.stringify({ name: basename(file), ...version }));
    renameSync(temporary, this.#note(id));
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
