/**
 * Who has a path or an identity. Hashes stand in for the texts, since an index on text is several times slower; the
 * caller compares the owner on a hit, so a collision costs nothing but a look.
 */
import xxhash from "xxhash-wasm";
import type { Database } from "./database.js";

const { h64 } = await xxhash();

/** 53 bits, which a number holds exactly. */
export function hashOf(text: string): number {
  return Number(h64(text) >> 11n);
}

/**
 * Random inserts into a large tree rewrite a page each. So new claims go to a small table, and for `every` of them one
 * of its `slices` moves to the large one, where it falls on few pages.
 */
const MERGE = { slices: 32, every: 16_384 };

export class Claims {
  readonly #db: Database;
  /** What is known since the last `save`. */
  readonly #owners = new Map<number, number | undefined>();
  #added: number[] = [];
  #unmerged = 0;
  #slice = Math.floor(Math.random() * MERGE.slices);

  constructor(db: Database) {
    this.#db = db;
  }

  /** Looks many up in one pass, and returns their owners. */
  prefetch(hashes: number[]): number[] {
    const json = `[${Float64Array.from(hashes).sort().join()}]`;
    for (const hash of hashes) if (!this.#owners.has(hash)) this.#owners.set(hash, undefined);
    const from = (table: string): string => `SELECT hash, row FROM json_each(?1) CROSS JOIN ${table} ON hash = value`;
    const found = this.#db.select<[number, number]>(
      "hash, row",
      `${from("claims")} UNION ALL ${from("new_claims")}`,
      json,
    );
    for (const [hash, row] of found) this.#owners.set(hash, row);
    return found.map(([, row]) => row);
  }

  ownerOf(hash: number): number | undefined {
    const owner = this.#owners.get(hash);
    if (owner !== undefined || this.#owners.has(hash)) return owner;
    return this.prefetch([hash])[0];
  }

  add(hash: number, row: number): void {
    this.#owners.set(hash, row);
    this.#added.push(hash);
  }

  save(): void {
    const added = Array.from(Float64Array.from(this.#added).sort(), (hash) => [hash, this.#owners.get(hash) as number]);
    this.#db.insert("INSERT INTO new_claims", added);
    this.#owners.clear();
    this.#added = [];
    for (this.#unmerged += added.length; this.#unmerged >= MERGE.every; this.#unmerged -= MERGE.every) {
      const width = 2 ** 53 / MERGE.slices;
      const from = (this.#slice++ % MERGE.slices) * width;
      this.#db.run("INSERT INTO claims SELECT * FROM new_claims WHERE hash BETWEEN ? AND ?", from, from + width - 1);
      this.#db.run("DELETE FROM new_claims WHERE hash BETWEEN ? AND ?", from, from + width - 1);
    }
  }
}
