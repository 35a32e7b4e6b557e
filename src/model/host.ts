/** All that is known of a host beyond its rows. It is plain data, and outlasts the host's stay in memory. */
import type { Problem } from "./errors.js";
import type { Earned, RateLimit, ServerFacts } from "./pace.js";

/** What DNS said of a host. The first address is the pinned one. */
export interface Pin {
  addresses: string[];
  expires: number;
  problem?: Problem;
}

/** How many more requests the host takes before `resetAt`. */
export interface KnownQuota {
  left: number;
  resetAt: number;
}

/** Times are in milliseconds, and a moment that never was is 0. */
export interface HostState {
  pin?: Pin | undefined;
  /** What its robots.txt asks for. */
  crawlDelay: number;
  writtenAt: number;
  pausedUntil: number;
  quota?: KnownQuota | undefined;
  /** The longer gap just after a bare 429 or 503, and what several of those have taught. */
  slowdown: number;
  limit?: RateLimit | undefined;
  /** With `--min-delay`. The facts belong to its address, and go wherever the host goes. */
  earned?: Earned | undefined;
  server?: ServerFacts | undefined;
  /** For how long it has given only temporary errors, and when the last one. */
  troubledFor: number;
  troubledAt: number;
  /** Its last request timed out. */
  silent: boolean;
  /** How many of its next requests get the lenient parser. */
  lenient: number;
  /** A URL that it has served. */
  served: string;
  /** The fetches that it has answered with 403, one after the other. */
  refused?: number[] | undefined;
  /** Failures in a row to reach each origin, since a closed port says nothing about the others, and the last cause. */
  failures?: Record<string, number> | undefined;
  cause?: string | undefined;
  /** Why the host is given up for this run. */
  givenUp?: Problem | undefined;
  requests: number;
  /** The time that its requests took, together. */
  busy: number;
  /** The least time between two of its requests; negative until there were two. */
  leastGap: number;
  /** The most requests that its address had at once. */
  peak: number;
  /** The delays that the user had set for it when it was asked. */
  delays?: [least: number, most: number] | undefined;
  /** The gap that it last had, where that was not its delay. */
  pace?: number | undefined;
}

export const newHostState = (): HostState => ({
  pin: undefined,
  crawlDelay: 0,
  writtenAt: 0,
  pausedUntil: 0,
  slowdown: 0,
  troubledFor: 0,
  troubledAt: 0,
  silent: false,
  lenient: 0,
  served: "",
  requests: 0,
  busy: 0,
  leastGap: -1,
  peak: 0,
});

/** A later run keeps a slower pace only if it comes this soon. */
const SLOWDOWN_LIFE = 10 * 60_000;

/** A later run honours no more of a requested pause. */
const LONGEST_STORED_PAUSE = 86_400_000;

/** The gap to keep between the host's requests. `delay` is the one that the user has set for it. */
export function paceOf(state: HostState, delay: number): number {
  return Math.max(Math.min(state.earned?.delay ?? delay, delay), askedGap(state));
}

/** The gap that the host itself has asked for. */
export const askedGap = (state: HostState): number => Math.max(state.crawlDelay, state.slowdown, state.limit?.gap ?? 0);

/** When the host may have its next request. */
export function dueAt(state: HostState, delay: number): number {
  const gap = Math.max(state.earned?.nextGap ?? paceOf(state, delay), askedGap(state));
  return Math.max(state.writtenAt && state.writtenAt + gap, state.pausedUntil);
}

export function restingUntil(moment: number): Problem {
  const message = `the host asked for a rest of over --max-wait: come back after ${new Date(moment).toISOString()}`;
  return { error: "host_blocked", message };
}

/** The same state on a clock that is `by` ahead. */
export function shifted(state: HostState, by: number): HostState {
  const { writtenAt, pausedUntil, troubledAt, quota } = state;
  return {
    ...state,
    ...(quota && { quota: { ...quota, resetAt: quota.resetAt + by } }),
    writtenAt: writtenAt && writtenAt + by,
    pausedUntil: pausedUntil && pausedUntil + by,
    troubledAt: troubledAt && troubledAt + by,
  };
}

/** What a later run keeps: the waits and the figures. A URL that was served may have expired, so that goes too. */
export function carriedOver(state: HostState, now: number): HostState {
  const { writtenAt, silent, requests, busy, leastGap, peak, delays, pace } = state;
  const { slowdown, limit } = now - writtenAt < SLOWDOWN_LIFE ? state : newHostState();
  const pausedUntil = Math.min(state.pausedUntil, (writtenAt || now) + LONGEST_STORED_PAUSE);
  return {
    ...newHostState(),
    writtenAt,
    pausedUntil,
    slowdown,
    limit,
    silent,
    requests,
    busy,
    leastGap,
    peak,
    delays,
    pace,
  };
}

/** The range of its delays, with this one. */
export function including(delays: HostState["delays"], delay: number): HostState["delays"] {
  const [least, most] = delays ?? [delay, delay];
  return [Math.min(least, delay), Math.max(most, delay)];
}
