/** Missing files can be 403s too. Only a URL that the host has served tells them from a block, so that is asked for again. */
import type { Request } from "../model/request.js";
import { originOf } from "../model/urls.js";
import type { Host } from "./address.js";
import { REFUSALS_BEFORE_PROBE } from "./host-rules.js";
import type { Report } from "./link.js";

/** For a request that was answered with 403. Returns whether a probe is queued. */
export function probeForBlock(host: Host, refused: Request, reports: Report[]): boolean {
  const { served, givenUp, refused: fetches = [] } = host.state;
  if (fetches.length < REFUSALS_BEFORE_PROBE || host.probing || givenUp) return false;
  if (!served) {
    if (fetches.length === REFUSALS_BEFORE_PROBE) reports.push({ kind: "refusing", host: host.name });
    return false;
  }
  // The refused request's headers are for its own origin only.
  const { headers, elapsed: _, ...options } = refused.options;
  const own = headers && originOf(served) === originOf(refused.url) ? { headers } : {};
  host.requests.unshift({ ...refused, kind: "probe", url: served, options: { ...options, ...own, urgent: true } });
  host.setRows(host.rows + 1);
  return true;
}

export function probed(host: Host, reports: Report[]): void {
  const { givenUp, refused = [] } = host.state;
  host.state.refused = undefined;
  endProbing(host, reports);
  if (givenUp?.error === "host_blocked") reports.push({ kind: "blocked", fetches: refused, problem: givenUp });
}

/** Reports the 403 that led to the probe. */
export function endProbing(host: Host, reports: Report[]): void {
  if (!host.probing) return;
  const { request, outcome } = host.probing;
  reports.push({ kind: "ended", id: request.id, worker: request.worker, outcome, state: host.state });
  host.probing = undefined;
}
