/** What follows from a request's outcome for its job: a hop, a mirror, a retry, or its end. */
import { LONGEST_PAUSE, restingUntil } from "../channel/host-rules.js";
import { type Conclusion, type Fetch, isRobots, nextUrlOf, startOf } from "../frontier/messages.js";
import { isTemporary, type Problem } from "../model/errors.js";
import { normalUrl, originOf } from "../model/urls.js";
import type { Failed, Outcome } from "../pool/messages.js";
import type { Settings } from "../settings/settings.js";
import { backoff } from "./backoff.js";

type Limits = Pick<Settings, "retries" | "retryWait" | "maxRedirects">;

/** The job goes on after `wait`, or ends. */
export type Fate = { wait: number } | Conclusion["outcome"];

/** These have been tried as often as they will be in this run, for the whole host. */
const SETTLED_FOR_THE_HOST = new Set(["host_down", "host_blocked", "dns_failed"]);

/** RFC 9309 asks for five. */
const LEAST_ROBOTS_REDIRECTS = 5;

const MAX_URL_LENGTH = 64 * 1024;

/** Updates the job. `tried` is false where the host was given up before this request. */
export function decide(job: Fetch, outcome: Exclude<Outcome, { kind: "again" }>, limits: Limits, tried = true): Fate {
  let ending = outcome;
  if (ending.kind === "redirect") {
    const hop = follow(job, ending.location, limits);
    if (typeof hop === "string") {
      job.hop = hop;
      job.hops = (job.hops ?? 0) + 1;
      return { wait: 0 };
    }
    ending = { kind: "failed", ...hop, status: ending.status as number };
  }
  if (tried || job.hop) job.attempts = (job.attempts ?? 0) + 1;
  return ending.kind === "failed" ? afterFailure(job, ending, limits) : ending;
}

function follow(job: Fetch, location: string, { maxRedirects }: Limits): string | Problem {
  const most = isRobots(job) ? Math.max(maxRedirects, LEAST_ROBOTS_REDIRECTS) : maxRedirects;
  if ((job.hops ?? 0) >= most)
    return { error: "too_many_redirects", message: `over ${most} redirects (--max-redirects)` };
  const nonsense: Problem = { error: "bad_response", message: "the server redirects to something that is not a URL" };
  const scheme = location.length > MAX_URL_LENGTH ? undefined : URL.parse(location, nextUrlOf(job))?.protocol;
  if (!scheme) return nonsense;
  if (!/^(https?|ftp):$/.test(scheme)) {
    return { error: "unsupported_scheme", message: `the server redirects to a ${scheme.slice(0, 30)} URL` };
  }
  const target = normalUrl(location, nextUrlOf(job));
  if (!target) return nonsense;
  // A login in the URL stays with its origin.
  const start = startOf(job);
  const origin = originOf(start);
  const hasNoLogin = target.startsWith(`${origin}/`);
  return hasNoLogin ? start.slice(0, start.indexOf("/", 8)) + target.slice(origin.length) : target;
}

function afterFailure(job: Fetch, failed: Failed, { retries, retryWait }: Limits): Fate {
  const restsLong = (failed.retryAfter ?? 0) > LONGEST_PAUSE;
  const ending = restsLong ? { ...failed, ...restingUntil(Date.now() + (failed.retryAfter as number)) } : failed;
  const worthRetrying = isTemporary(ending.error, ending.status) && !SETTLED_FOR_THE_HOST.has(ending.error);
  // A file can begin afresh again and again, so only its first beginning is free.
  const progressed = failed.partial === "extended" || (failed.partial === "begun" && !job.resume);
  if (failed.partial || failed.error === "worker_crashed") job.resume = true;
  if (failed.outOfTime) return ending;
  if (failed.elapsed) job.elapsed = failed.elapsed;
  if (progressed && retries > 0) return startOver(job, job.mirror ?? 0, backoff(1, retryWait));

  const hopeful = worthRetrying || job.hopeful === true;
  const mirror = (job.mirror ?? 0) + 1;
  if (mirror <= (job.wishes?.mirrors?.length ?? 0)) {
    job.hopeful = hopeful;
    return startOver(job, mirror, 0);
  }
  if (!hopeful || (job.spent ?? 0) >= retries) return ending;
  job.hopeful = false;
  job.spent = (job.spent ?? 0) + 1;
  return startOver(job, 0, backoff(job.spent, retryWait));
}

function startOver(job: Fetch, mirror: number, wait: number): Fate {
  Object.assign(job, { mirror, hop: undefined, hops: 0, fromPublic: false });
  return { wait };
}
