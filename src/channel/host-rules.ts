/** What each outcome does to its host's state: pauses, slowdowns, and giving up. Times are in milliseconds. */

import type { Problem } from "../model/errors.js";
import { type HostState, restingUntil } from "../model/host.js";
import { type Failed, hasFile, isTemporaryFailure, type Outcome } from "../model/outcome.js";
import type { Request } from "../model/request.js";
import { originOf } from "../model/urls.js";
import { accepted, refused } from "./pace/rate-limit.js";

/** Of the time between two errors only `gap` counts, beyond a pause that the host asked for: it may have been idle. */
const TROUBLE = { longest: 15 * 60_000, gap: 2 * 60_000 };

/** Then the strict parser, which keeps connections, gets another chance. */
const LENIENT_REQUESTS = 32;

/** From the third failure the host gets a growing pause, so that a server's restart does not cost all its rows. */
const FAILURES = { pause: 3, giveUp: 7, longestPause: 60_000 };

export const REFUSALS_BEFORE_PROBE = 20;

/** Long enough for other requests to end and free what was lacking. */
const LOCAL_PAUSE = 250;

export interface EndedRequest {
  request: Request;
  outcome: Outcome;
  /** The request began after the host's last setback. Requests that fail together count as one. */
  fresh: boolean;
  /** The gap that the host would have without refusals, and the one that its requests have had. */
  delay: number;
  gap: number;
  retryWait: number;
  now: number;
}

/** Returns whether the outcome counted as a setback. */
export function applyOutcome(state: HostState, ended: EndedRequest): boolean {
  const { request, outcome, now } = ended;
  if (outcome.kind === "again") {
    if (outcome.reason === "malformed") state.lenient = LENIENT_REQUESTS;
    if (outcome.reason === "local") pause(state, now + LOCAL_PAUSE);
    return false;
  }
  const failed = outcome.kind === "failed" ? outcome : undefined;
  state.silent = failed?.error === "timeout" && failed.unreached !== undefined;
  if (state.failures && !failed?.unreached) delete state.failures[originOf(request.url)];
  if (outcome.status !== undefined) countRefusals(state, request, failed);
  if (failed && isTrouble(failed)) return noteError(state, failed, ended);

  state.troubledFor = state.troubledAt = 0;
  if (outcome.retryAfter) pause(state, now + outcome.retryAfter);
  if ((hasFile(outcome) || outcome.kind === "unchanged") && !mayExpire(request)) state.served = request.url;
  if (ended.fresh) accepted(state, ended.gap);
  return false;
}

/** A crash of ours is not the host's doing, and a file that grows with each attempt is progress. */
export function isTrouble(failed: Failed): boolean {
  return isTemporaryFailure(failed) && failed.error !== "worker_crashed" && failed.partial !== "extended";
}

/** A redirect's target with a query may be signed, so a 403 for it is no sign of a block. */
const mayExpire = ({ url, options }: Request): boolean => options.source !== undefined && url.includes("?");

function noteError(
  state: HostState,
  failed: Failed,
  { request, fresh, delay, gap, retryWait, now }: EndedRequest,
): boolean {
  const { troubledAt, pausedUntil } = state;
  if (troubledAt) state.troubledFor += Math.min(now, Math.max(troubledAt, pausedUntil) + TROUBLE.gap) - troubledAt;
  state.troubledAt = now;
  if (state.troubledFor >= TROUBLE.longest) {
    state.givenUp = { error: "host_down", message: "the host gave only errors for 15 minutes and was given up" };
  }
  if (failed.retryAfter) {
    pause(state, now + failed.retryAfter);
    return true;
  }
  if (!fresh) return false;
  if (failed.unreached) {
    const origin = originOf(request.url);
    state.failures ??= {};
    const failures = (state.failures[origin] ?? 0) + 1;
    state.failures[origin] = failures;
    state.cause = failed.message;
    if (failures >= FAILURES.pause && failures < FAILURES.giveUp) {
      pause(state, now + Math.min(retryWait * 2 ** (failures - FAILURES.pause), FAILURES.longestPause));
    }
    return true;
  }
  if (!asksToSlowDown(failed)) return false;
  refused(state, gap, delay);
  return true;
}

function asksToSlowDown({ error, status }: Failed): boolean {
  return error === "ftp_status" ? status === 421 : status === 429 || status === 503;
}

function countRefusals(state: HostState, request: Request, failed: Failed | undefined): void {
  if (request.kind === "small" || request.kind === "piece") return;
  if (failed?.error !== "http_status" || failed.status !== 403 || failed.temporary) state.refused &&= undefined;
  else if (request.kind === "probe") {
    const message = "the host answers 403 even for a URL that it served before: it has blocked this run";
    state.givenUp = { error: "host_blocked", message };
  } else if (!mayExpire(request) && (state.refused?.length ?? 0) < 2 * REFUSALS_BEFORE_PROBE) {
    state.refused = [...(state.refused ?? []), request.fetch];
  }
}

function pause(state: HostState, until: number): void {
  state.pausedUntil = Math.max(state.pausedUntil, until);
}

/** Whether `refusalOf` can refuse any of the host's URLs. A pause beyond `latest` is not waited out. */
export function mayRefuse(state: HostState, latest: number): boolean {
  return state.givenUp !== undefined || state.failures !== undefined || state.pausedUntil > latest;
}

/** Why this URL fails without a request, if it does. */
export function refusalOf(state: HostState, url: string, latest: number): Problem | undefined {
  if (state.pausedUntil > latest) return restingUntil(state.pausedUntil);
  if ((state.failures?.[originOf(url)] ?? 0) >= FAILURES.giveUp) {
    return {
      error: "host_down",
      message: `the host was given up after ${FAILURES.giveUp} failures in a row: ${state.cause}`,
    };
  }
  return state.givenUp;
}
