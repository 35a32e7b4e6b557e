/** What follows from a request's outcome for its fetch: the same request again, a hop, a mirror, a retry, or its end. */

import type { Problem } from "../model/errors.js";
import { type Fetch, nextUrlOf, startOf } from "../model/fetch.js";
import { restingUntil } from "../model/host.js";
import {
  type Again,
  type Failed,
  type FinalOutcome,
  failure,
  isTemporaryFailure,
  type Outcome,
  type Redirect,
  type TimedOutcome,
} from "../model/outcome.js";
import { afterProgress, mayRepeat } from "../model/repeats.js";
import { normalUrl, originOf } from "../model/urls.js";
import type { Settings } from "../settings/settings.js";
import { backoff } from "./backoff.js";

type Limits = Pick<Settings, "retries" | "retryWait" | "maxRedirects" | "maxWait">;

/** What is known of the request that had the outcome. */
export interface Circumstances {
  /** False where the host was given up before this request. */
  tried: boolean;
  /** The gap that its host keeps between two requests. */
  pace: number;
  now: number;
}

/** The fetch goes on after `wait`, or ends. */
export type NextStep = { wait: number } | FinalOutcome;

/** These have been tried as often as they will be in this run, for the whole host. */
const SETTLED_FOR_THE_HOST = new Set(["host_down", "host_blocked", "dns_failed"]);

/** RFC 9309 asks for five. */
const LEAST_ROBOTS_REDIRECTS = 5;

const MAX_URL_LENGTH = 64 * 1024;

/** How servers refuse a signature that has expired. */
const REFUSALS = new Set([400, 401, 403, 410]);

/** In milliseconds. No signature expires in a shorter wait. */
const LEAST_WAIT = 500;

/** What it costs once the request may not be made again for free. */
const TOO_OFTEN: Partial<Record<Again["reason"], Problem>> = {
  stale: { error: "connect_failed", message: "the server keeps closing its connections without an answer" },
  malformed: { error: "bad_response", message: "the answer is not HTTP" },
  afresh: {
    error: "bad_response",
    message: "the server's ranges keep failing to fit the part of the file that is here",
  },
};

/** Updates the fetch for a request that is made again at no cost. Past the bound for that, it gives a failure. */
export function repeat(fetch: Fetch, { reason }: Again): Failed | undefined {
  if (reason === "handling") fetch.exclusive = true;
  if (reason === "afresh") fetch.afresh = true;
  if (reason !== "unsent") fetch.resume = true;
  if (mayRepeat(fetch, reason)) return undefined;
  return failure("worker_crashed", "its worker was lost again and again", TOO_OFTEN[reason]);
}

/** A server that leaves a certificate out gets one more request at no cost, once that is fetched. This gives its URL. */
export function missingIssuer(fetch: Fetch, outcome: Outcome): string | undefined {
  const url = outcome.kind === "failed" && !fetch.issuerUrl && !fetch.anonymous && outcome.issuerUrl;
  return url && mayRepeat(fetch, "issuer") ? url : undefined;
}

/** Updates the fetch. */
export function decide(
  fetch: Fetch,
  outcome: FinalOutcome | Redirect,
  limits: Limits,
  request: Circumstances,
): NextStep {
  let last = outcome;
  if (last.kind === "redirect") {
    const hop = follow(fetch, last.location, limits);
    if (typeof hop === "string") {
      fetch.hop = hop;
      fetch.redirectedAt = request.now;
      fetch.issuerUrl = undefined;
      fetch.hops = (fetch.hops ?? 0) + 1;
      return { wait: 0 };
    }
    last = { kind: "failed", ...hop, status: last.status as number };
  } else if (last.kind === "failed" && mayHaveExpired(fetch, last, request)) {
    if (mayRepeat(fetch, "expired")) return startOver(fetch, fetch.mirror ?? 0, 0);
    last = { ...last, temporary: true, message: `${last.message}, to a redirect that had to wait each time` };
  }
  if (request.tried || fetch.hop) fetch.attempts = (fetch.attempts ?? 0) + 1;
  return last.kind === "failed" ? afterFailure(fetch, last, limits) : last;
}

/** A target that was asked for anew goes first at its host. If it has then waited for the delay alone, the refusal is meant. */
function mayHaveExpired(fetch: Fetch, failed: Failed & TimedOutcome, { now, pace }: Circumstances): boolean {
  const isRefusal = failed.error === "http_status" && REFUSALS.has(failed.status ?? 0) && !failed.temporary;
  if (!isRefusal || !fetch.hop || fetch.kind === "small") return false;
  const waited = now - (failed.served ?? 0) - (fetch.redirectedAt ?? now);
  return waited > LEAST_WAIT + (fetch.repeats?.expired ? pace : 0);
}

function follow(fetch: Fetch, location: string, { maxRedirects }: Limits): string | Problem {
  const most = fetch.kind === "small" ? Math.max(maxRedirects, LEAST_ROBOTS_REDIRECTS) : maxRedirects;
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
  const worthRetrying = isTemporaryFailure(last) && !SETTLED_FOR_THE_HOST.has(last.error);
  if (failed.partial || failed.error === "worker_crashed") fetch.resume = true;
  if (failed.outOfTime) return last;
  if (failed.elapsed) fetch.elapsed = failed.elapsed;
  if (goesOnFreely(fetch, failed, retries))
    return startOver(fetch, fetch.mirror ?? 0, failed.unfinished ? 0 : backoff(1, retryWait));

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

/** Whether the rest of the file is asked for at no cost. */
function goesOnFreely(fetch: Fetch, { partial, unfinished }: Failed, retries: number): boolean {
  if (!unfinished && retries === 0) return false;
  if (partial === "extended") {
    fetch.repeats = afterProgress(fetch.repeats);
    return true;
  }
  if (!unfinished) return partial === "begun" && mayRepeat(fetch, "begun");
  // The pieces of the last attempt were of no use, as where each signed link has an ETag of its own.
  if (fetch.repeats?.unfinished) fetch.afresh = true;
  return mayRepeat(fetch, "unfinished");
}

function startOver(fetch: Fetch, mirror: number, wait: number): NextStep {
  Object.assign(fetch, { mirror, hop: undefined, hops: 0 });
  if (!fetch.anonymous) fetch.fromPublic = false;
  return { wait };
}
