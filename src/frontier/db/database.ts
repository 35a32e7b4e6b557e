/** SQLite, behind the few calls that are safe with libsql: parameters are always an array of these values. */
import Sqlite from "libsql";

export type Value = string | number | null;

/** Rows in one INSERT. Fewer are inserted by statements for the lower powers of two. */
const ROWS_AT_ONCE = 128;

const PAGE = 1000;

/** A page ends with the row that takes it past this. */
const PAGE_BYTES = 4 << 20;

/** How long to wait for another connection, such as a reader that is recovering the log. */
const BUSY_TIMEOUT = 5000;

export class Database {
  readonly #sqlite: Sqlite.Database;
  /** libsql mixes up `get` and `all` on one statement, so each has its own. */
  readonly #statements = {
    run: new Map<string, Sqlite.Statement>(),
    get: new Map<string, Sqlite.Statement>(),
    all: new Map<string, Sqlite.Statement>(),
  };
  readonly #inserts = new Map<string, Sqlite.Statement[]>();
  #changing = false;

  constructor(path: string, busyTimeout = BUSY_TIMEOUT) {
    this.#sqlite = new Sqlite(path);
    this.exec(`PRAGMA busy_timeout = ${busyTimeout}`);
  }

  /** Whether there are changes that `commit` has yet to save. */
  get changing(): boolean {
    return this.#changing;
  }

  exec(sql: string): void {
    this.#sqlite.exec(sql);
  }

  /** Changes go into one open transaction until `commit`. Returns how many rows changed. */
  run(sql: string, ...values: Value[]): number {
    this.#begin();
    return this.#prepared("run", sql).run(values).changes;
  }

  /** Runs a statement with these VALUES between `head` and `tail`. Returns how many rows changed. */
  insert(head: string, rows: Value[][], tail = ""): number {
    let changes = 0;
    if (rows.length === 0) return changes;
    this.#begin();
    const statements = this.#inserts.get(head) ?? [];
    this.#inserts.set(head, statements);
    for (let done = 0, count = ROWS_AT_ONCE; done < rows.length; done += count) {
      while (count > rows.length - done) count /= 2;
      const values: Value[] = [];
      for (let index = done; index < done + count; index++)
        for (const value of rows[index] as Value[]) values.push(value);
      const tuple = (): string => `(${(rows[0] as Value[]).map(() => "?").join()})`;
      const size = Math.log2(count);
      statements[size] ??= this.#sqlite.prepare(`${head} VALUES ${Array(count).fill(tuple()).join()} ${tail}`);
      changes += statements[size].run(values).changes;
    }
    return changes;
  }

  /** The first column of the first row. */
  value<Found extends Value>(sql: string, ...values: Value[]): Found | undefined {
    const statement = this.#prepared("get", sql);
    const row = statement.get(values) as [Found] | undefined;
    return row?.[0] ?? undefined;
  }

  /** Rows as arrays. */
  all<Row extends Value[]>(sql: string, ...values: Value[]): Row[] {
    return this.#prepared("all", sql).all(values) as Row[];
  }

  /**
   * Like `all`, through one JSON text, which is quicker and keeps a NUL inside a value. `from` is the rest of the query
   * and must select `columns` under these names.
   */
  select<Row extends Value[]>(columns: string, from: string, ...values: Value[]): Row[] {
    return JSON.parse(
      this.value<string>(`SELECT json_group_array(json_array(${columns})) FROM (${from})`, ...values) as string,
    ) as Row[];
  }

  /** All rows of a `select`, read a page at a time. Its last parameters are the first column's last value and a limit. */
  *pages<Row extends Value[]>(columns: string, from: string, ...values: Value[]): Generator<Row> {
    for (let after: Value = 0; ; ) {
      const page: Row[] = this.select<Row>(columns, from, ...values, after, PAGE);
      yield* page;
      if (page.length < PAGE) return;
      after = page.at(-1)?.[0] as Value;
    }
  }

  /**
   * How many of a query's first rows make a page, by their column `size`. SQLite reads no other column for this, and
   * `octet_length` does not read its text.
   */
  fitting(from: string, ...values: Value[]): number {
    const sizes = JSON.parse(this.value<string>(`SELECT json_group_array(size) FROM (${from})`, ...values) as string);
    let count = 0;
    for (let bytes = 0; count < sizes.length && bytes < PAGE_BYTES; count++) bytes += sizes[count];
    return count;
  }

  /** Like `pages`, for rows that may be large: `from` also selects their `size`. */
  *sizedPages<Row extends Value[]>(columns: string, from: string, ...values: Value[]): Generator<Row> {
    for (let after: Value = 0; ; ) {
      const page: Row[] = this.select<Row>(columns, from, ...values, after, this.fitting(from, ...values, after, PAGE));
      if (page.length === 0) return;
      yield* page;
      after = page.at(-1)?.[0] as Value;
    }
  }

  commit(): void {
    if (!this.#changing) return;
    this.exec("COMMIT");
    this.#changing = false;
  }

  /** Drops what is not committed. */
  close(): void {
    if (this.#sqlite.inTransaction) this.exec("ROLLBACK");
    this.#changing = false;
    for (const statements of [...Object.values(this.#statements), this.#inserts]) statements.clear();
    this.#sqlite.close();
  }

  #begin(): void {
    if (this.#changing) return;
    this.exec("BEGIN IMMEDIATE");
    this.#changing = true;
  }

  #prepared(use: "run" | "get" | "all", sql: string): Sqlite.Statement {
    let statement = this.#statements[use].get(sql);
    if (!statement) {
      statement = this.#sqlite.prepare(sql);
      if (use !== "run") statement.raw();
      this.#statements[use].set(sql, statement);
    }
    return statement;
  }
}

/** The right side of `IN`, for a parameter that is a JSON array. */
export const EACH = "(SELECT value FROM json_each(?))";

/** The column `size` of a query, from those that may be large. */
export function sizeColumn(...columns: string[]): string {
  return `${columns.map((column) => `coalesce(octet_length(${column}), 0)`).join(" + ")} AS size`;
}
