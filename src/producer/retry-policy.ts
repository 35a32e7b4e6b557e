/** What follows from a request's outcome for its fetch: the same request again, a hop, a mirror, a retry, or its end. */

import { isTemporary, type Problem } from "../model/errors.js";
import { type Fetch, nextUrlOf, startOf } from "../model/fetch.js";
import { restingUntil } from "../model/host.js";
import type { Again, Failed, FinalOutcome, Outcome, Redirect } from "../model/outcome.js";
import { normalUrl, originOf } from "../model/urls.js";
import type { Settings } from "../settings/settings.js";
import { backoff } from "./backoff.js";

type Limits = Pick<Settings, "retries" | "retryWait" | "maxRedirects" | "maxWait">;

/** The fetch goes on after `wait`, or ends. */
export type NextStep = { wait: number } | FinalOutcome;

/** These have been tried as often as they will be in this run, for the whole host. */
const SETTLED_FOR_THE_HOST = new Set(["host_down", "host_blocked", "dns_failed"]);

/** RFC 9309 asks for five. */
const LEAST_ROBOTS_REDIRECTS = 5;

const MAX_URL_LENGTH = 64 * 1024;

/** Updates the fetch for a request that is made again at no cost. */
export function repeat(fetch: Fetch, { reason }: Again): void {
  if (reason === "handling") fetch.alone = true;
  if (reason !== "unsent") fetch.resume = true;
}

/** A server that leaves a certificate out gets one more request at no cost, once that is fetched. This gives its URL. */
export function missingIssuer(fetch: Fetch, outcome: Outcome): string | undefined {
  return outcome.kind === "failed" && !fetch.issuerUrl && fetch.kind !== "certificate" ? outcome.issuerUrl : undefined;
}

/** Updates the fetch. `tried` is false where the host was given up before this request. */
export function decide(fetch: Fetch, outcome: FinalOutcome | Redirect, limits: Limits, tried = true): NextStep {
  let last = outcome;
  if (last.kind === "redirect") {
    const hop = follow(fetch, last.location, limits);
    if (typeof hop === "string") {
      fetch.hop = hop;
      fetch.issuerUrl = undefined;
      fetch.hops = (fetch.hops ?? 0) + 1;
      return { wait: 0 };
    }
    last = { kind: "failed", ...hop, status: last.status as number };
  }
  if (tried || fetch.hop) fetch.attempts = (fetch.attempts ?? 0) + 1;
  return last.kind === "failed" ? afterFailure(fetch, last, limits) : last;
}

function follow(fetch: Fetch, location: string, { maxRedirects }: Limits): string | Problem {
  const most = fetch.kind === "robots" ? Math.max(maxRedirects, LEAST_ROBOTS_REDIRECTS) : maxRedirects;
  if ((fetch.hops ?? 0) >= most)
    return { error: "too_many_redirects", message: `over ${most} redirects (--max-redirects)` };
  const nonsense: Problem = { error: "bad_response", message: "the server redirects to something that is not a URL" };
  const scheme = location.length > MAX_URL_LENGTH ? undefined : URL.parse(location, nextUrlOf(fetch))?.protocol;
  if (!scheme) return nonsense;
  if (!/^(https?|ftps?):$/.test(scheme)) {
    return { error: "unsupported_scheme", message: `the server redirects to a ${scheme.slice(0, 30)} URL` };
  }
  const target = normalUrl(location, nextUrlOf(fetch));
  if (!target) return nonsense;
  // A login in the URL stays with its origin.
  const start = startOf(fetch);
  const origin = originOf(start);
  const hasNoLogin = target.startsWith(`${origin}/`);
  return hasNoLogin ? start.slice(0, start.indexOf("/", 8)) + target.slice(origin.length) : target;
}

function afterFailure(fetch: Fetch, failed: Failed, { retries, retryWait, maxWait }: Limits): NextStep {
  const restsLong = (failed.retryAfter ?? 0) > maxWait;
  const last = restsLong ? { ...failed, ...restingUntil(Date.now() + (failed.retryAfter as number)) } : failed;
  const worthRetrying = isTemporary(last.error, last.status) && !SETTLED_FOR_THE_HOST.has(last.error);
  // A file can begin afresh again and again, so only its first beginning is free.
  const progressed = failed.partial === "extended" || (failed.partial === "begun" && !fetch.resume);
  if (failed.partial || failed.error === "worker_crashed") fetch.resume = true;
  if (failed.outOfTime) return last;
  if (failed.elapsed) fetch.elapsed = failed.elapsed;
  if (failed.unfinished) return startOver(fetch, fetch.mirror ?? 0, 0);
  if (progressed && retries > 0) return startOver(fetch, fetch.mirror ?? 0, backoff(1, retryWait));

  const mayRetry = worthRetrying || fetch.retryMirrors === true;
  const mirror = (fetch.mirror ?? 0) + 1;
  if (mirror <= (fetch.options?.mirrors?.length ?? 0)) {
    fetch.retryMirrors = mayRetry;
    return startOver(fetch, mirror, 0);
  }
  if (!mayRetry || (fetch.retries ?? 0) >= retries) return last;
  fetch.retryMirrors = false;
  fetch.retries = (fetch.retries ?? 0) + 1;
  return startOver(fetch, 0, backoff(fetch.retries, retryWait));
}

function startOver(fetch: Fetch, mirror: number, wait: number): NextStep {
  Object.assign(fetch, { mirror, hop: undefined, hops: 0 });
  // The URL of a certificate came from a server itself.
  if (fetch.kind !== "certificate") fetch.fromPublic = false;
  return { wait };
}
