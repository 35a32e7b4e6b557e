/** The time left and what sets it, from measurements alone. Moments are in milliseconds, and estimates in seconds. */

import type { Forecast, Load } from "../admission/forecast.js";

/** What all hosts share. */
export type Resource = "upload" | "limit-rate" | "cpu" | "dns" | "lanes" | "max-hosts";

/** `name` is the host or address, where the cause is one's own. */
export interface Limit {
  kind: Load["cause"] | Resource | "joiners" | "transfers" | "none";
  name: string | null;
}

export interface Estimate {
  /** Null until it can be told. */
  secondsLeft: number | null;
  limit: Limit;
}

export interface Measurements {
  now: number;
  /** The recent ones, the oldest first. */
  forecasts: (Forecast & { at: number })[];
  pending: number;
  rowsPerSecond: number;
  bytesPerSecond: number;
  transfers: { bytes: number; total: number | null }[];
  /** How much of each resource is in use, from 0 to 1. */
  use: Partial<Record<Resource, number>>;
  /** The share of the requests' time that they spent waiting for our own threads. */
  ownShare: number;
  /** The mean time of a request, from its start in a channel to its end, in milliseconds. */
  requestTime: number;
  perIp: number;
}

/** The use at which a resource limits the run. The first one wins, since it also fills those after it. */
const SATURATED: [Resource, number][] = [
  ["upload", 0.3],
  ["limit-rate", 0.8],
  ["cpu", 0.85],
  ["dns", 0.5],
  ["lanes", 0.85],
  ["max-hosts", 1],
];

/** Two times within this factor are taken to have one cause. */
const ALIKE = 1.25;

/** With this `ownShare`, our threads are to blame for a host that goes slower than its own limit allows. */
const OWN_SHARE = 0.4;

/** While requests queue for the CPU, a server is slow only if its answers take this many times as long as the others'. */
const SLOW_SERVER = 3;

/** Fewer finished rows give no pace. */
const LEAST_ROWS = 20;

const FORECAST_GAP = 1000;

interface Candidate {
  seconds: number;
  limit: Limit;
}

const unnamed = (kind: Limit["kind"], seconds: number): Candidate => ({ seconds, limit: { kind, name: null } });

const longest = (candidates: Candidate[]): Candidate =>
  candidates.reduce((one, other) => (other.seconds > one.seconds ? other : one), unnamed("none", 0));

export function estimate(measured: Measurements): Estimate {
  const saturated = SATURATED.find(([resource, use]) => (measured.use[resource] ?? 0) >= use)?.[0];
  const { seconds, limit } = longest([
    aged(byRows(measured, saturated), measured),
    unnamed(saturated ?? "transfers", timeOfTransfers(measured)),
    unnamed("cpu", timeOfHashing(measured)),
  ]);
  return seconds > 0
    ? { secondsLeft: seconds, limit }
    : { secondsLeft: null, limit: { kind: saturated ?? "none", name: null } };
}

/** The rows were counted a moment ago. A forecast older than its usual gap means that nothing has moved since. */
function aged({ seconds, limit }: Candidate, { now, forecasts }: Measurements): Candidate {
  const age = Math.min(now - (forecasts.at(-1)?.at ?? now), FORECAST_GAP) / 1000;
  return { seconds: Math.max(seconds - age, seconds / 4), limit };
}

const fetchesLeft = ({ forecasts, pending }: Measurements): number =>
  Math.max(forecasts.at(-1)?.fetches ?? 0, pending && 1);

/** The slowest host or address sets the time, unless the run as a whole is slower. */
function byRows(measured: Measurements, saturated: Resource | undefined): Candidate {
  const { forecasts, rowsPerSecond, requestTime, perIp } = measured;
  const { slowest = [], activeRows = 0 } = forecasts.at(-1) ?? {};
  const fetches = fetchesLeft(measured);
  const overall = rowsPerSecond && fetches / rowsPerSecond;
  const isQueueing = ({ cause, pace }: Load): boolean =>
    saturated === "cpu" && cause === "cap" && pace * perIp < SLOW_SERVER * requestTime;
  const top = longest(
    slowest.filter((load) => !isQueueing(load)).map((load) => byLoad(load, measured, saturated !== undefined)),
  );
  if (!saturated) return fetches > 2 * activeRows ? longest([top, unnamed("none", overall)]) : top;

  // A server's time is measured through our threads, so where those are held up it must stand out to be believed.
  const { kind } = top.limit;
  const inDoubt = (kind === "cap" || kind === "server") && ["cpu", "limit-rate", "upload"].includes(saturated);
  const standsOut = inDoubt ? overall > 0 && top.seconds > overall * ALIKE : top.seconds * ALIKE > overall;
  const seconds = Math.max(top.seconds, overall);
  return standsOut ? { seconds, limit: top.limit } : unnamed(saturated, seconds);
}

/** `crowded`: hosts take turns at a resource, so one's pace so far says little about its pace to come. */
function byLoad(load: Load, { forecasts, ownShare, perIp }: Measurements, crowded: boolean): Candidate {
  const { name, rows, cause, pace, time } = load;
  const past = forecasts.flatMap(({ at, complete, slowest }) => {
    const then = slowest.find((other) => other.kind === load.kind && other.name === name);
    return then && complete ? [{ ...then, at }] : [];
  });
  const [first, last] = [past[0], past.at(-1)];
  const observed =
    first && last && first.rows - rows >= LEAST_ROWS ? (rows * (last.at - first.at)) / (first.rows - rows) : undefined;
  const named = (kind: Limit["kind"], milliseconds: number): Candidate => ({
    seconds: milliseconds / 1000,
    limit: { kind, name },
  });

  // The last rows are all under way, and a higher cap would not hasten them.
  if (cause === "cap" && rows <= perIp) return unnamed("none", time / 1000);
  // The pace of a host that is earning it has changed since the rows that were observed.
  if (cause === "earned") return named(cause, time);
  if (cause === "unreachable" || observed === undefined) return named(cause, time);

  // A pace that 429s and 503s have taught leaps and fades, so only its effect over time counts.
  const isSlowed = past.filter((then) => then.cause === "server").length > past.length / 2;
  const pause = time - (rows - 1) * pace;
  if (isSlowed) return named("server", Math.max(observed, pause));
  if (cause === "server") return pause > observed ? named(cause, pause) : unnamed("none", 0);

  if (crowded) return named(cause, cause === "cap" ? Math.min(time, observed) : time);
  if (observed > time * ALIKE && ownShare >= OWN_SHARE) return unnamed("cpu", observed / 1000);
  // Where a host's own pace holds its address back, the address's pace is not the cap's doing.
  const paced = forecasts.filter(({ slowest: [top] }) => top?.cause === "server" || top?.cause === "earned");
  const othersSlowed = paced.length > forecasts.length / 2;
  if (cause === "cap") return named(cause, othersSlowed ? time : observed);
  return named(cause, Math.max(time, observed));
}

function timeOfTransfers(measured: Measurements): number {
  const { transfers, rowsPerSecond, bytesPerSecond } = measured;
  const left = transfers.reduce((sum, { bytes, total }) => sum + Math.max((total ?? 0) - bytes, 0), 0);
  const meanSize = transfers.reduce((sum, { total }) => sum + (total ?? 0), 0) / (transfers.length || 1);
  // Until a large file is finished there is no rate of rows, and those that wait are taken to be like those under way.
  const unstarted = rowsPerSecond > 0 ? 0 : Math.max(fetchesLeft(measured) - transfers.length, 0) * meanSize;
  return bytesPerSecond && (left + unstarted) / bytesPerSecond;
}

function timeOfHashing({ forecasts }: Measurements): number {
  const [first, last] = [forecasts.find(({ complete }) => complete), forecasts.at(-1)];
  if (!first || !last || first.onDisk.bytes <= last.onDisk.bytes) return 0;
  return (last.onDisk.bytes * (last.at - first.at)) / (first.onDisk.bytes - last.onDisk.bytes) / 1000;
}
