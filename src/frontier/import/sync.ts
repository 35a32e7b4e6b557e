/**
 * `--sync`, once all lists are read. The listed rows that the folder does not have as they are, and the stored rows that no list
 * has named, are paired as edits. Of the rest, the stored rows leave and then the listed ones are added, so that names are free.
 * Nothing is being fetched meanwhile. After a kill the lists are read again, and what was done already needs no change.
 */
import type { StoredFile } from "../../store/files/existing.js";
import { BloomFilter } from "../tables/bloom-filter.js";
import { hashOf } from "../tables/claims.js";
import type { RowTables } from "../tables/row-tables.js";
import type { StoredRow } from "../tables/rows.js";
import { MATCHES, type Match, type MatchKeys } from "../tables/unmatched.js";
import type { Comparison } from "./compare.js";
import { comparableUrl, nameOf } from "./identity.js";
import type { NewRow } from "./prepare.js";

/** Rows in one step. */
const STEP = 1000;

const keysOf = (row: StoredRow): MatchKeys => ({ key: row.key, name: nameOf(row), url: comparableUrl(row) });

/** What stays of a row when its URL is mistyped. Without a URL, `--name` gives no name, so the other columns stand in for that. */
function marksOf(row: StoredRow): number[] {
  return (row.key ? [row.key] : [nameOf(row), row.meta]).filter((text) => text !== null).map(hashOf);
}

export class Sync {
  readonly #tables: RowTables;
  readonly #comparison: Comparison;
  /** The marks of the invalid rows in the lists. */
  #invalid: BloomFilter | undefined;

  constructor(tables: RowTables, comparison: Comparison) {
    this.#tables = tables;
    this.#comparison = comparison;
  }

  take(batch: NewRow[]): void {
    for (const mark of batch.flatMap((row) => (row.problem ? marksOf(row) : []))) {
      this.#invalid ??= new BloomFilter();
      this.#invalid.add(mark);
    }
    this.#tables.unmatched.addListed(this.#comparison.take(batch, false));
  }

  /** The closest matches are made first, over all rows. */
  *pair(): Generator<void> {
    const { results, unmatched } = this.#tables;
    if (!unmatched.hasListed) return;
    for (const step of this.#notListed()) {
      unmatched.addStored(step.map((row) => ({ id: row.id, isUnlisted: results.isUnlisted(row.id), ...keysOf(row) })));
      yield;
    }
    for (const match of MATCHES) {
      for (const step of unmatched.listed<NewRow>(STEP)) {
        for (const [place, row] of step) {
          const stored = this.#storedFor(row, match);
          if (stored && this.#comparison.edit(stored, row)) unmatched.removeListed(place);
        }
        this.#comparison.endBatch();
        yield;
      }
    }
  }

  *drop(): Generator<void> {
    const { rows, results } = this.#tables;
    const { counts, remover } = this.#comparison;
    for (const step of this.#notListed()) {
      for (const row of step)
        if (rows.peek(row.id) && !results.isUnlisted(row.id)) counts.dropped += remover.leave(row);
      yield;
    }
  }

  /**
   * After `drop`: the unlisted rows, a step at a time, and those of their files that are not in archives. A row with an id or a
   * name is left out while the lists seem to have it still, with a mistyped URL.
   */
  *deletable(): Generator<{ rows: StoredRow[]; files: StoredFile[] }> {
    const seemsMistyped = (row: StoredRow): boolean =>
      !!(row.key ?? nameOf(row)) && marksOf(row).some((mark) => this.#invalid?.mayHave(mark));
    for (const step of this.#notListed()) {
      const rows = step.filter((row) => !seemsMistyped(row));
      const files = rows.flatMap(({ id, path }) => {
        const file = this.#comparison.remover.fileOf(id);
        return path !== null && file ? { path, ...file } : [];
      });
      yield { rows, files };
    }
  }

  *add(): Generator<void> {
    const { unmatched } = this.#tables;
    for (const step of unmatched.listed<NewRow>(STEP)) {
      this.#comparison.take(
        step.map(([, row]) => row),
        true,
      );
      yield;
    }
    unmatched.clear();
  }

  #storedFor(row: NewRow, match: Match): StoredRow | undefined {
    const { rows, unmatched } = this.#tables;
    const id = unmatched.findStored(match, keysOf(row));
    if (id === undefined || this.#comparison.isRepeat(row)) return undefined;
    unmatched.removeStored(id);
    return rows.peek(id);
  }

  *#notListed(): Generator<StoredRow[]> {
    const { rows } = this.#tables;
    for (const ids of rows.numbers(this.#comparison.earlier, STEP)) {
      const wanted = ids.filter((id) => !this.#comparison.isNamed(id));
      rows.prefetch(wanted);
      yield wanted.map((id) => rows.peek(id) as StoredRow);
      this.#comparison.endBatch();
    }
  }
}
