/** What a host's answers have taught us, and the rules that follow from it. Times are in milliseconds. */
import { isTemporary, type Problem } from "../model/errors.js";
import { originOf } from "../model/urls.js";
import type { Failed, Outcome, Request } from "../pool/messages.js";

/** Plain data that outlasts the host's stay in a channel. A moment that never was is 0. */
export interface HostState {
  writtenAt: number;
  pausedUntil: number;
  /** The gap that bare 429s and 503s have taught. */
  slowdown: number;
  /** For how long it has given only temporary errors, and when the last one. */
  troubledFor: number;
  troubledAt: number;
  /** Its last request timed out. */
  silent: boolean;
  /** How many of its next requests get the lenient parser. */
  sloppy: number;
  /** A URL that it has served. */
  served: string;
  /** The fetches that it has answered with 403, one after the other. */
  refused?: number[] | undefined;
  /** Failures in a row to reach each origin: a closed port says nothing about the others. */
  failures?: Record<string, number> | undefined;
  /** What the last of those failures was. */
  cause?: string | undefined;
  /** Why the host is given up for this run. */
  verdict?: Problem | undefined;
  requests: number;
  /** The time that its requests took, together. */
  busy: number;
  /** The least time between two of its requests; negative until there were two. */
  leastGap: number;
  /** The most requests that its address had at once. */
  peak: number;
}

export const newHostState = (): HostState => ({
  writtenAt: 0,
  pausedUntil: 0,
  slowdown: 0,
  troubledFor: 0,
  troubledAt: 0,
  silent: false,
  sloppy: 0,
  served: "",
  requests: 0,
  busy: 0,
  leastGap: -1,
  peak: 0,
});

/** A host that asks for a longer rest fails its rows for now, so that the run ends. */
export const LONGEST_PAUSE = 10 * 60_000;

/** A later run honours no more of a requested pause. */
const LONGEST_STORED_PAUSE = 86_400_000;

/** Of the time between two errors only `gap` counts, beyond a pause that the host asked for: it may have been idle. */
const TROUBLE = { longest: 15 * 60_000, gap: 2 * 60_000 };

/** Then the strict parser, which keeps connections, gets another chance. */
const LENIENT_REQUESTS = 32;

const SLOWDOWN = { first: 250, most: 30_000, recovery: 0.9, least: 2 };

/** From the third failure the host gets a growing pause, so that a server's restart does not cost all its rows. */
const FAILURES = { pause: 3, giveUp: 7, longestPause: 60_000 };

export const REFUSALS_BEFORE_PROBE = 20;

/** Long enough for other requests to end and free what was lacking. */
const LOCAL_PAUSE = 250;

export interface Lesson {
  task: Request;
  outcome: Outcome;
  /** The request began after the host's last setback. Requests that fail together count as one. */
  fresh: boolean;
  delay: number;
  retryWait: number;
  now: number;
}

/** Returns whether the outcome counted as a setback. */
export function learn(state: HostState, lesson: Lesson): boolean {
  const { task, outcome, now } = lesson;
  if (outcome.kind === "again") {
    if (outcome.reason === "sloppy") state.sloppy = LENIENT_REQUESTS;
    if (outcome.reason === "local") pause(state, now + LOCAL_PAUSE);
    return false;
  }
  const failed = outcome.kind === "failed" ? outcome : undefined;
  state.silent = failed?.error === "timeout" && failed.unreached !== undefined;
  if (state.failures && !failed?.unreached) delete state.failures[originOf(task.url)];
  if (outcome.status !== undefined) countRefusals(state, task, failed?.error === "http_status" ? outcome.status : 0);
  if (failed && isTrouble(failed)) return suffer(state, failed, lesson);

  state.troubledFor = state.troubledAt = 0;
  if (outcome.retryAfter) pause(state, now + outcome.retryAfter);
  if (outcome.kind === "file" || outcome.kind === "unchanged") state.served = task.url;
  if (state.slowdown > 0 && lesson.fresh) {
    state.slowdown = state.slowdown < SLOWDOWN.least ? 0 : state.slowdown * SLOWDOWN.recovery;
  }
  return false;
}

/** A crash of ours is not the host's doing, and a file that grows with each attempt is progress. */
function isTrouble({ error, status, partial }: Failed): boolean {
  return isTemporary(error, status) && error !== "worker_crashed" && partial !== "extended";
}

function suffer(state: HostState, failed: Failed, { task, fresh, delay, retryWait, now }: Lesson): boolean {
  const { troubledAt, pausedUntil } = state;
  if (troubledAt) state.troubledFor += Math.min(now, Math.max(troubledAt, pausedUntil) + TROUBLE.gap) - troubledAt;
  state.troubledAt = now;
  if (state.troubledFor >= TROUBLE.longest) {
    state.verdict = { error: "host_down", message: "the host gave only errors for 15 minutes and was given up" };
  }
  if (failed.retryAfter) {
    pause(state, now + failed.retryAfter);
    return true;
  }
  if (!fresh) return false;
  if (failed.unreached) {
    const origin = originOf(task.url);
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
  const doubled = Math.max(SLOWDOWN.first, 2 * state.slowdown, 2 * delay);
  state.slowdown = Math.min(doubled, Math.max(SLOWDOWN.most, 2 * delay));
  return true;
}

function asksToSlowDown({ error, status }: Failed): boolean {
  return error === "ftp_status" ? status === 421 : status === 429 || status === 503;
}

function countRefusals(state: HostState, task: Request, status: number): void {
  if (task.purpose === "robots") return;
  if (status !== 403) state.refused &&= undefined;
  else if (task.purpose === "probe") {
    const message = "the host answers 403 even for a URL that it served before: it has blocked this run";
    state.verdict = { error: "host_blocked", message };
  } else if ((state.refused?.length ?? 0) < 2 * REFUSALS_BEFORE_PROBE) {
    state.refused = [...(state.refused ?? []), task.id];
  }
}

function pause(state: HostState, until: number): void {
  state.pausedUntil = Math.max(state.pausedUntil, until);
}

export function paceOf(state: HostState, delay: number): number {
  return Math.max(delay, state.slowdown);
}

/** When the host may have its next request. */
export function dueAt(state: HostState, delay: number): number {
  return Math.max(state.writtenAt && state.writtenAt + paceOf(state, delay), state.pausedUntil);
}

/** Whether `verdictOn` can refuse any of the host's URLs. */
export function mayRefuse(state: HostState, now: number): boolean {
  return state.verdict !== undefined || state.failures !== undefined || restsLong(state, now);
}

function restsLong(state: HostState, now: number): boolean {
  return state.pausedUntil > now + LONGEST_PAUSE;
}

export function restingUntil(moment: number): Problem {
  const message = `the host asked for a rest (Retry-After): come back after ${new Date(moment).toISOString()}`;
  return { error: "host_blocked", message };
}

/** Why this URL fails without a request, if it does. */
export function verdictOn(state: HostState, url: string, now: number): Problem | undefined {
  if (restsLong(state, now)) return restingUntil(state.pausedUntil);
  if ((state.failures?.[originOf(url)] ?? 0) >= FAILURES.giveUp) {
    return {
      error: "host_down",
      message: `the host was given up after ${FAILURES.giveUp} failures in a row: ${state.cause}`,
    };
  }
  return state.verdict;
}

/** The same state on a clock that is `by` ahead. */
export function shifted(state: HostState, by: number): HostState {
  const { writtenAt, pausedUntil, troubledAt } = state;
  return {
    ...state,
    writtenAt: writtenAt && writtenAt + by,
    pausedUntil: pausedUntil && pausedUntil + by,
    troubledAt: troubledAt && troubledAt + by,
  };
}

/** What a later run keeps: the waits and the figures. A URL that was served may have expired, so that goes too. */
export function carriedOver(state: HostState, now: number): HostState {
  const { writtenAt, silent, requests, busy, leastGap, peak } = state;
  const slowdown = now - writtenAt < LONGEST_PAUSE ? state.slowdown : 0;
  const pausedUntil = Math.min(state.pausedUntil, (writtenAt || now) + LONGEST_STORED_PAUSE);
  return { ...newHostState(), writtenAt, pausedUntil, slowdown, silent, requests, busy, leastGap, peak };
}
