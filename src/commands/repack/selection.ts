/** Which rows go into the archives: a bit for each. Repeats are found on disk, a 256th of the hashes at a time. */
import { createHash } from "node:crypto";
import { appendFileSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { NumberSet } from "../../runtime/number-set.js";

export class Selection {
  size = 0;
  readonly #rows: NumberSet;
  readonly #folder: string;

  /** `folder` is for its own files. */
  constructor(lastRow: number, folder: string) {
    this.#rows = new NumberSet(lastRow);
    this.#folder = folder;
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder);
  }

  /** The same for the same rows. */
  get fingerprint(): string {
    return createHash("sha256").update(this.#rows.bits).digest("hex");
  }

  has(row: number): boolean {
    return this.#rows.has(row);
  }

  add(row: number): void {
    this.#rows.set(row, true);
    this.size++;
  }

  /** Of the rows with one hash, `addFirsts` will take the first. */
  offer(rows: number[], hashes: string[]): void {
    const parts = new Map<string, string>();
    for (const [index, hash] of hashes.entries())
      parts.set(hash.slice(0, 2), `${parts.get(hash.slice(0, 2)) ?? ""}${hash} ${rows[index]}\n`);
    for (const [name, lines] of parts) appendFileSync(join(this.#folder, name), lines);
  }

  /** It yields after each part. */
  *addFirsts(): Generator<void> {
    for (const name of readdirSync(this.#folder)) {
      const firsts = new Map<string, number>();
      for (const line of readFileSync(join(this.#folder, name), "latin1").trimEnd().split("\n")) {
        const [hash, row] = line.split(" ") as [string, string];
        firsts.set(hash, Math.min(Number(row), firsts.get(hash) ?? Infinity));
      }
      for (const row of firsts.values()) this.add(row);
      rmSync(join(this.#folder, name));
      yield;
    }
  }
}
