/** Stores results. A fetch leaves the queue in the transaction that stores its result. */
import { hasFile } from "../model/outcome.js";
import type { FolderChanges, NewResult } from "../model/result.js";
import type { SamplePlace } from "../store/store.js";
import type { RowTables } from "./tables/row-tables.js";
import type { Stats } from "./tables/stats.js";
import type { Unfinished } from "./tables/unfinished.js";

export class Recorder {
  readonly #tables: RowTables;
  readonly #stats: Stats;
  readonly #unfinished: Unfinished;
  #unwritten: [result: NewResult, place?: SamplePlace | undefined][] = [];

  constructor(tables: RowTables, stats: Stats, unfinished: Unfinished) {
    this.#unfinished = unfinished;
    this.#tables = tables;
    this.#stats = stats;
  }

  add(result: NewResult, place?: SamplePlace): void {
    const { hosts, queue } = this.#tables;
    const sourceHost = hosts.get(result.sourceHost);
    queue.remove(sourceHost, result.ticket);
    hosts.put(sourceHost);
    this.#stats.count(result);
    if (!result.replaces || this.#replace(result)) this.#unwritten.push([result, place]);
  }

  write(): void {
    this.#tables.results.add(this.#unwritten);
    this.#unwritten = [];
  }

  /** To be called once every row has its result. */
  endRefresh(): FolderChanges {
    const upTo = this.#unfinished.endRefresh();
    this.write();
    return upTo === undefined ? {} : { refreshed: this.#tables.results.countRefreshed(upTo) };
  }

  /** For a fetch with a previous file. Returns whether its result takes the place of any that it has. */
  #replace(result: NewResult): boolean {
    const { rows, results, archives } = this.#tables;
    const { id, outcome } = result;
    const wasOk = results.pending([id]).length === 0;
    if (wasOk || hasFile(outcome)) rows.setPrevious(id, undefined);
    if (!wasOk) return true;
    archives.keepAsArchived(id);
    if (outcome.kind === "failed" && outcome.error === "opted_out") {
      // The row is no longer `ok`. Its file stays, known as its own.
      rows.setPrevious(id, { sha256: results.fileOf(id)?.sha256 as string });
    } else if (!hasFile(outcome)) {
      results.keep(result);
      return false;
    }
    results.forget([id]);
    return true;
  }
}
