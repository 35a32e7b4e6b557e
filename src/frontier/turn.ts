/** What the frontier adds to admission's supply and forecast in a turn. */
import type { Forecast } from "../admission/forecast.js";
import type { Supply } from "../admission/messages.js";
import type { Uploader } from "../store/upload/uploader.js";
import type { RowTables } from "./tables/row-tables.js";

/** `partials` are the fetches of which an earlier run has left a part. Each is marked once. */
export function markResumable({ refills }: Supply, partials: Set<number>): void {
  if (partials.size === 0) return;
  for (const fetch of refills.flatMap(({ fetches }) => fetches))
    if (fetch.kind === "file" && partials.delete(fetch.id)) fetch.resume = true;
}

export function workLeft(
  { queue, hosts }: RowTables,
  uploader: Uploader | undefined,
): Pick<Forecast, "fetches" | "hosts" | "uploads"> {
  const uploads = uploader && { ...uploader.left, holds: uploader.isFull || queue.size === 0 };
  return { fetches: queue.size, hosts: hosts.count, uploads };
}
