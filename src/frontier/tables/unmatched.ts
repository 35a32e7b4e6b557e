/** During a `--sync`: the listed rows that the folder does not have as they are, and the stored rows that no list has named. */
import { type Database, sizeColumn } from "../db/database.js";

export interface MatchKeys {
  key: string | null;
  name: string | null;
  url: string;
}

/**
 * The ways that a listed row can be a stored one, the closest first, each with the keys that must be equal. The last two are
 * for a list that gains or loses its ids.
 */
const WANTED = {
  all: (keys: MatchKeys) => keys,
  id: ({ key }: MatchKeys) => key !== null && { key },
  name: ({ key, name }: MatchKeys) => key === null && name !== null && { name, key },
  gainedId: ({ key, name, url }: MatchKeys) => key !== null && { url, name, key: null },
  lostId: ({ key, name, url }: MatchKeys) => key === null && { url, name },
} satisfies Record<string, (keys: MatchKeys) => Partial<MatchKeys> | false>;

export type Match = keyof typeof WANTED;

export const MATCHES = Object.keys(WANTED) as Match[];

/** It is added to the number of a row that was unlisted before, which so comes last. */
const UNLISTED = 2 ** 40;

export class Unmatched {
  hasListed = false;
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
    this.clear();
  }

  clear(): void {
    for (const table of ["unmatched_listed", "unmatched_stored"]) this.#db.run(`DELETE FROM ${table}`);
  }

  addListed(rows: object[]): void {
    this.hasListed ||= rows.length > 0;
    this.#db.insert(
      "INSERT INTO unmatched_listed (json)",
      rows.map((row) => [JSON.stringify(row)]),
    );
  }

  /** In the order of the lists, each with its place. */
  *listed<Row>(atOnce: number): Generator<[place: number, row: Row][]> {
    const from = `SELECT place, json, ${sizeColumn("json")} FROM unmatched_listed WHERE place > ? ORDER BY place LIMIT ?`;
    for (let after = 0; ; ) {
      const page = this.#db.select<[number, string]>("place, json", from, after, this.#db.fitting(from, after, atOnce));
      if (page.length === 0) return;
      after = page.at(-1)?.[0] as number;
      yield page.map(([place, json]) => [place, JSON.parse(json) as Row]);
    }
  }

  removeListed(place: number): void {
    this.#db.run("DELETE FROM unmatched_listed WHERE place = ?", place);
  }

  addStored(rows: (MatchKeys & { id: number; isUnlisted: boolean })[]): void {
    const tuples = rows.map(({ id, isUnlisted, key, name, url }) => [
      id + Number(isUnlisted) * UNLISTED,
      key,
      name,
      url,
    ]);
    this.#db.insert("INSERT INTO unmatched_stored", tuples);
  }

  findStored(match: Match, keys: MatchKeys): number | undefined {
    const wanted = WANTED[match](keys);
    if (!wanted) return undefined;
    const condition = Object.keys(wanted)
      .map((column) => `${column} IS ?`)
      .join(" AND ");
    const index = "url" in wanted ? "url" : "name" in wanted ? "name" : "key";
    // An index has the rows with equal keys in the order of their ranks.
    const sql = `SELECT rank FROM unmatched_stored INDEXED BY unmatched_by_${index} WHERE ${condition} LIMIT 1`;
    const rank = this.#db.value<number>(sql, ...Object.values(wanted));
    return rank && rank % UNLISTED;
  }

  removeStored(id: number): void {
    this.#db.run("DELETE FROM unmatched_stored WHERE rank IN (?, ?)", id, id + UNLISTED);
  }
}
