/** Counts the rows that a run has added although the folder had their URL or their name. */
import { BloomFilter } from "../tables/bloom-filter.js";
import { hashOf } from "../tables/claims.js";
import type { Rows } from "../tables/rows.js";

/** Rows in one step. */
const STEP = 2000;

/** No index has the URLs, so it reads the rows through. Among millions of new rows, a few may be counted wrongly. */
export function* countOverlap(rows: Rows, earlier: number, found: (count: number) => void): Generator<void> {
  const last = rows.count;
  function* read(from: number, to: number, use: (hashes: number[]) => void): Generator<void> {
    for (let after = from; after < to; after += STEP) {
      for (const [url, name] of rows.urlsAndNames(after, Math.min(after + STEP, to)))
        use(name === null ? [hashOf(url)] : [hashOf(url), hashOf(`\0${name}`)]);
      yield;
    }
  }
  const [added, common] = [new BloomFilter(), new BloomFilter()];
  let count = 0;
  yield* read(earlier, last, (hashes) => {
    for (const hash of hashes) added.add(hash);
  });
  yield* read(0, earlier, (hashes) => {
    for (const hash of hashes) if (added.mayHave(hash)) common.add(hash);
  });
  yield* read(earlier, last, (hashes) => {
    if (hashes.some((hash) => common.mayHave(hash))) count++;
  });
  found(count);
}
