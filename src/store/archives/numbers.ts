/** Gives archives their numbers and names. */
import { lstatSync } from "node:fs";
import type { Settings } from "../../settings/settings.js";
import { finalPaths } from "./archive.js";
import { type ArchiveFormat, FORMATS } from "./format.js";

export class ArchiveNumbers {
  readonly taken = new Set<number>();
  readonly #settings: Pick<Settings, "output" | "layout" | "shardDigits">;

  constructor(settings: Pick<Settings, "output" | "layout" | "shardDigits">) {
    this.#settings = settings;
  }

  /** The lowest that is free, and that no file of the user's has. */
  get next(): number {
    const isUsers = (number: number): boolean =>
      Object.values(finalPaths(this.#settings.output, this.#nameOf(number))).some((path) =>
        lstatSync(path, { throwIfNoEntry: false }),
      );
    let number = 0;
    while (this.taken.has(number) || isUsers(number)) number++;
    return number;
  }

  take(): { number: number; name: string } {
    const number = this.next;
    this.taken.add(number);
    return { number, name: this.#nameOf(number) };
  }

  #nameOf(number: number): string {
    const { layout, shardDigits } = this.#settings;
    return String(number).padStart(shardDigits, "0") + (FORMATS[layout] as ArchiveFormat).extension;
  }
}
