/** The limits of the frontier's turn, and what it adds there to admission's supply and forecast. */
import type { Forecast } from "../admission/forecast.js";
import type { Supply } from "../admission/messages.js";
import type { Placement } from "./placement.js";
import type { RowTables } from "./tables/row-tables.js";

export const FORECAST_EVERY = 1000;

/** Reading gets this long by itself, so that a short list's largest host goes first wherever it stands. */
export const HEAD_START = 200;

/** `partials` are the fetches of which an earlier run has left a part. Each is marked once. */
export function markResumable({ refills }: Supply, partials: Set<number>): void {
  if (partials.size === 0) return;
  for (const fetch of refills.flatMap(({ fetches }) => fetches))
    if (fetch.kind === "file" && partials.delete(fetch.id)) fetch.resume = true;
}

export function workLeft(
  { queue, hosts }: RowTables,
  { uploader, placer: { held = 0 } }: Placement,
): Pick<Forecast, "fetches" | "held" | "hosts" | "uploads"> {
  const uploads = uploader && {
    ...uploader.left,
    holds: uploader.isFull || (queue.size === 0 && uploader.left.items > 0),
  };
  return { fetches: queue.size - held, held, hosts: hosts.count, uploads };
}
