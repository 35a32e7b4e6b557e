/** The one door for what a run fetches for itself: robots.txt, lists and certificates. Each goes through a channel like a row. */
import type { Fetch, OwnFetch } from "../model/fetch.js";
import type { NewResult } from "../model/result.js";

/** Ids below this are free: those of lists lie above it. */
const FIRST_FREE_ID = -(2 ** 40);

export class OwnFetches {
  readonly #defer: (fetch: Fetch) => void;
  readonly #awaited = new Map<number, (result: NewResult) => void>();
  #lastId = FIRST_FREE_ID;

  constructor(defer: (fetch: Fetch) => void) {
    this.#defer = defer;
  }

  ask(fetch: OwnFetch, use: (result: NewResult) => void): void {
    const id = fetch.id ?? --this.#lastId;
    this.#awaited.set(id, use);
    this.#defer({ ...fetch, id, sourceHost: 0, ticket: 0 });
  }

  hear(result: NewResult): void {
    const use = this.#awaited.get(result.id);
    this.#awaited.delete(result.id);
    use?.(result);
  }
}
