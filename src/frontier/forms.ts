/** The flat forms of what nearly every URL sends between the frontier's thread and the main thread. */

import type { News, Refill, Supply } from "../admission/messages.js";
import type { Fetch } from "../model/fetch.js";
import type { Stored } from "../model/outcome.js";
import type { NewResult } from "../model/result.js";
import { STORED, type StoredValues } from "../pool/forms.js";
import { type AllFields, type Flat, type FlatForm, fromFlat, toFlat } from "../runtime/flat.js";

type Optional = string | undefined;

const FETCH: FlatForm<Fetch, [number, number, number, string, Optional, Optional]> = {
  width: 6,
  flatten(fetch) {
    const { kind, id, sourceHost, ticket, url, path, meta } = fetch;
    const fields = 5 + Number(path !== undefined) + Number(meta !== undefined);
    return kind === "file" && Object.keys(fetch).length === fields
      ? [id, sourceHost, ticket, url, path, meta]
      : undefined;
  },
  restore: (id, sourceHost, ticket, url, path, meta) => ({ kind: "file", id, sourceHost, ticket, url, path, meta }),
};

const RESULT: FlatForm<NewResult, [number, number, number, number, number, ...StoredValues]> = {
  width: 12,
  flatten({ id, sourceHost, ticket, host, worker, outcome, replaces }) {
    const stored = replaces ? undefined : STORED.flatten(outcome);
    return stored && [id, sourceHost, ticket, host, worker, ...stored];
  },
  restore(id, sourceHost, ticket, host, worker, ...stored) {
    const outcome = STORED.restore(...stored) as Stored;
    return {
      kind: "file",
      id,
      sourceHost,
      ticket,
      host,
      worker,
      outcome,
      details: outcome.details,
      replaces: false,
    } satisfies AllFields<NewResult>;
  },
};

export type FlatSupply = Omit<Supply, "refills"> & { refills: (Omit<Refill, "fetches"> & { fetches: Flat<Fetch> })[] };
export type FlatNews = Omit<News, "results"> & { results: Flat<NewResult> };

export const flatSupply = (supply: Supply): FlatSupply => ({
  ...supply,
  refills: supply.refills.map((refill) => ({ ...refill, fetches: toFlat(refill.fetches, FETCH) })),
});

export const restoreSupply = (supply: FlatSupply): Supply => ({
  ...supply,
  refills: supply.refills.map((refill) => ({ ...refill, fetches: fromFlat(refill.fetches, FETCH) })),
});

export const flatNews = (news: News): FlatNews => ({ ...news, results: toFlat(news.results, RESULT) });
export const restoreNews = (news: FlatNews): News => ({ ...news, results: fromFlat(news.results, RESULT) });
