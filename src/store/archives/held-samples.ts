/**
 * The samples that holders have on their own disks. Once a holder has enough for an archive, that gets a number and is ordered.
 * The results wait here until it is in the bucket, so a holder that is lost leaves no row `ok` and no number unused.
 */
import type { Stored } from "../../model/outcome.js";
import type { NewResult } from "../../model/result.js";
import type { PlacerHooks } from "../store.js";
import type { ArchiveStorage } from "./archive.js";
import type { ArchiveNumbers } from "./numbers.js";

/** An archive's framing can grow a little with its name. */
const SLACK = 1.1;

export class HeldSamples {
  /** With those that are ordered. */
  count = 0;
  readonly #shardSize: number;
  readonly #numbers: ArchiveNumbers;
  readonly #storage: ArchiveStorage;
  readonly #hooks: PlacerHooks;
  /** It has every holder that has had a sample and is not gone. */
  readonly #unordered = new Map<string, NewResult[]>();
  #unanswered = 0;
  #losses = 0;

  constructor(shardSize: number, numbers: ArchiveNumbers, storage: ArchiveStorage, hooks: PlacerHooks) {
    this.#shardSize = shardSize;
    this.#numbers = numbers;
    this.#storage = storage;
    this.#hooks = hooks;
  }

  add(holder: string, result: NewResult): void {
    const results = this.#unordered.get(holder) ?? [];
    this.#unordered.set(holder, results);
    this.count++;
    if (results.push(result) >= this.#shardSize) this.order(holder);
  }

  /**
   * All that the run has left is here, so the short archives are ordered. First every holder must answer, since the rows of
   * one that is lost would make the others begin another short one.
   */
  orderRest(): void {
    if (this.#unanswered > 0 || ![...this.#unordered.values()].some(({ length }) => length > 0)) return;
    const losses = this.#losses;
    this.#unanswered = this.#unordered.size;
    for (const holder of this.#unordered.keys()) {
      this.#hooks.deliver(holder, { kind: "ping" }, 0, (receipt) => {
        if (!receipt) this.#losses++;
        if (--this.#unanswered > 0 || this.#losses > losses) return;
        for (const each of this.#unordered.keys()) this.order(each);
      });
    }
  }

  order(holder: string): void {
    const results = this.#unordered.get(holder)?.splice(0) ?? [];
    if (results.length === 0) return;
    const { number, name } = this.#numbers.take();
    const bytes = results.reduce((sum, { outcome }) => sum + ((outcome as Stored).sample?.length ?? 0), 0);
    const parcel = { kind: "archive", path: name, fetches: results.map(({ id }) => id) } as const;
    this.#hooks.deliver(holder, parcel, bytes * SLACK, (receipt) => {
      if (!receipt?.archive) {
        this.#numbers.taken.delete(number);
        return this.#refetch(results);
      }
      const { positions, ...archive } = receipt.archive;
      this.#storage.put({ ...archive, number, name, file: name, finished: true, samples: results.length }, true);
      for (const [index, result] of results.entries()) this.#hooks.record(result, [number, positions[index] as number]);
      this.count -= results.length;
    });
  }

  lose(holder: string): void {
    this.#refetch(this.#unordered.get(holder) ?? []);
    if (this.#unordered.delete(holder)) this.#losses++;
  }

  #refetch(results: NewResult[]): void {
    for (const result of results) this.#hooks.refetch(result);
    this.count -= results.length;
  }
}
