/**
 * Who has a path or an identity. Hashes stand in for the texts, since an index on text is several times slower; the
 * caller compares the owner on a hit, so a collision costs nothing but a look. A claim is never removed, but can pass to
 * another row.
 */
import xxhash from "xxhash-wasm";
import type { Database } from "../db/database.js";
import { BloomFilter } from "./bloom-filter.js";

const { h64 } = await xxhash();

/** 53 bits, which a number holds exactly. */
export function hashOf(text: string): number {
  return Number(h64(text) >> 11n);
}

/**
 * Random inserts into a large tree rewrite a page each. So new claims go to a small table, in order, and for `every` of
 * them one of its `slices` moves to the large one, where it falls on few pages.
 */
const MERGE = { slices: 16, every: 32_768 };

/** A newer claim comes after an older one. */
const LOOK_UP = ["claims", "new_claims"]
  .map((table) => `SELECT hash, row FROM json_each(?1) CROSS JOIN ${table} ON hash = value`)
  .join(" UNION ALL ");

const IN_RANGE = ["claims", "new_claims"]
  .map((table) => `SELECT hash FROM ${table} WHERE hash >= ?1 AND hash < ?2`)
  .join(" UNION ALL ");

const HASHES = 2 ** 53;

/** Earlier runs' claims enter the filter by about this many for each batch with a new row. */
const FILLED_AT_ONCE = 8192;

export class Claims {
  readonly #db: Database;
  readonly #filter = new BloomFilter();
  /** The filter has all claims of this run, and of earlier runs those below this hash. It moves by `#step`. */
  #filledTo: number;
  readonly #step: number;
  readonly #unsaved = new Map<number, number>();
  /** What has been looked up since the last `settle`. */
  readonly #stored = new Map<number, number | undefined>();
  #unmerged = 0;
  #slice = Math.floor(Math.random() * MERGE.slices);

  constructor(db: Database, rows: number) {
    this.#db = db;
    this.#filledTo = rows === 0 ? HASHES : 0;
    this.#step = Math.ceil(HASHES * Math.min(FILLED_AT_ONCE / rows, 1));
  }

  /** Looks many up in one pass, and returns their owners. */
  prefetch(hashes: number[]): number[] {
    const doubtful = hashes.filter((hash) => this.#mayHave(hash));
    const unknown = doubtful.filter(
      (hash) => !this.#unsaved.has(hash) && !this.#stored.has(hash) && this.#stored.set(hash, undefined),
    );
    const found =
      unknown.length > 0
        ? this.#db.select<[number, number]>("hash, row", LOOK_UP, JSON.stringify(unknown.sort((a, b) => a - b)))
        : [];
    for (const [hash, row] of found) this.#stored.set(hash, row);
    return doubtful.map((hash) => this.#unsaved.get(hash) ?? this.#stored.get(hash)).filter((row) => row !== undefined);
  }

  ownerOf(hash: number): number | undefined {
    if (!this.#mayHave(hash)) return undefined;
    return this.#unsaved.get(hash) ?? (this.#stored.has(hash) ? this.#stored.get(hash) : this.prefetch([hash])[0]);
  }

  add(hash: number, row: number): void {
    this.#filter.add(hash);
    this.#unsaved.set(hash, row);
  }

  /** Ends a batch. */
  settle(): void {
    this.#stored.clear();
    if (this.#filledTo < HASHES && this.#unsaved.size > 0) this.#fillFilter();
    if (this.#unsaved.size >= MERGE.every) this.save();
  }

  /** To be called before each commit. */
  save(): void {
    const hashes = Float64Array.from(this.#unsaved.keys()).sort();
    for (let start = 0; start < hashes.length; start += 1024) {
      const some = Array.from(hashes.subarray(start, start + 1024), (hash) => [
        hash,
        this.#unsaved.get(hash) as number,
      ]);
      this.#db.insert("REPLACE INTO new_claims", some);
    }
    this.#unsaved.clear();
    this.#stored.clear();
    for (this.#unmerged += hashes.length; this.#unmerged >= MERGE.every; this.#unmerged -= MERGE.every) {
      const width = HASHES / MERGE.slices;
      const from = (this.#slice++ % MERGE.slices) * width;
      this.#db.run("REPLACE INTO claims SELECT * FROM new_claims WHERE hash BETWEEN ? AND ?", from, from + width - 1);
      this.#db.run("DELETE FROM new_claims WHERE hash BETWEEN ? AND ?", from, from + width - 1);
    }
  }

  #mayHave(hash: number): boolean {
    return hash >= this.#filledTo || this.#filter.mayHave(hash);
  }

  #fillFilter(): void {
    const to = Math.min(this.#filledTo + this.#step, HASHES);
    for (const [hash] of this.#db.select<[number]>("hash", IN_RANGE, this.#filledTo, to)) this.#filter.add(hash);
    this.#filledTo = to;
  }
}
