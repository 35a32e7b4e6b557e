/** The table of archives, and their samples. */
import type { RowOptions } from "../../lists/row.js";
import type { Result } from "../../model/result.js";
import { type Database, sizeColumn } from "../db/database.js";
import { mergedMeta, NAMES, SELECT, toResult } from "../queries/manifest.js";

export interface Archive {
  number: number;
  /** Such as `00000.tar`. */
  name: string;
  finished: boolean;
  /** The bytes that its samples take. */
  length: number;
  samples: number;
  began: number;
}

export interface Sample {
  result: Result;
  caption: string | undefined;
  /** Where its body starts in the archive. */
  position: number;
}

export const captionOf = (wishes: string | null): string | undefined =>
  wishes ? (JSON.parse(wishes) as RowOptions).caption : undefined;

export class Archives {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  all(): Archive[] {
    const found = this.#db.all<[number, string, number, number, number, number]>("SELECT * FROM archives");
    return found.map(([number, name, finished, length, samples, began]) => ({
      number,
      name,
      finished: finished > 0,
      length,
      samples,
      began,
    }));
  }

  save({ number, name, finished, length, samples, began }: Archive): void {
    this.#db.run(
      "REPLACE INTO archives VALUES (?, ?, ?, ?, ?, ?)",
      number,
      name,
      Number(finished),
      length,
      samples,
      began,
    );
  }

  remove({ number }: Archive): void {
    this.#db.run("DELETE FROM archives WHERE number = ?", number);
  }

  move(row: number, position: number): void {
    this.#db.run("UPDATE results SET position = ? WHERE row = ?", position, row);
  }

  /** The `meta` of each of its samples that has one. */
  *metas({ number }: Archive): Generator<Result["meta"]> {
    const from = `SELECT seq, rows.meta AS own, results.meta AS added, ${sizeColumn("rows.meta", "results.meta")}
      FROM results CROSS JOIN rows ON row = id
      WHERE archive = ? AND seq > ? AND coalesce(own, added) IS NOT NULL ORDER BY seq LIMIT ?`;
    for (const [, own, added] of this.#db.sizedPages("seq, own, added", from, number)) yield mergedMeta(own, added);
  }

  /** In the order that the archive has them. */
  *samples({ number }: Archive): Generator<Sample> {
    const from = `${SELECT}, wishes, position FROM results CROSS JOIN rows ON row = rows.id WHERE archive = ? AND seq > ? ORDER BY seq LIMIT ?`;
    for (const tuple of this.#db.sizedPages(`${NAMES}, wishes, position`, from, number)) {
      yield {
        result: toResult(tuple),
        caption: captionOf(tuple.at(-2) as string | null),
        position: tuple.at(-1) as number,
      };
    }
  }
}
