/** Reads single header fields. */

import { parseDate } from "../../../src/model/dates.js";
import type { Quota, Reply } from "../../../src/model/outcome.js";
import type { Fields } from "./parser.js";

/** A year, which keeps the moment within what a Date can hold. */
const LONGEST_RETRY_AFTER = 365 * 86_400_000;

const QUOTA_FIELDS = ["ratelimit", "x-ratelimit", "x-rate-limit"].map(
  (name) => [`${name}-remaining`, `${name}-reset`] as const,
);

const CACHE_FIELDS = ["cache-status", "x-cache", "x-cache-status", "cf-cache-status"];

/** Nobody asks for a pause of 30 years, so a larger number of seconds is a Unix time, and so for milliseconds. */
const UNIX_TIME = 1e9;

const retryAfter = (fields: Fields): number => waitOf(fields.get("retry-after")?.[0] ?? "", fields);

/** In milliseconds; 0 where it is unreadable or past. A date is taken by the server's own clock. */
function waitOf(value: string, fields: Fields): number {
  const serverNow = parseDate(fields.get("date")?.[0]) || Date.now();
  const number = /^\d+(\.\d+)?$/.test(value) ? Number(value) : undefined;
  const moment = number === undefined ? parseDate(value) : number >= 1000 * UNIX_TIME ? number : number * 1000;
  const wait = number !== undefined && number < UNIX_TIME ? moment : moment - serverNow;
  return wait > 0 ? Math.min(wait, LONGEST_RETRY_AFTER) : 0;
}

/** The quota with the least left. One in an answer from a cache was counted for another client, at another time. */
export function quotaOf(fields: Fields): Quota | undefined {
  const quota = quotasIn(fields).find(({ reset }) => reset > 0);
  return quota && !isCached(fields) ? quota : undefined;
}

/**
 * For an answer that is not a file: how long the server asks to be left alone, if it asks. Some servers put `Retry-After`
 * beside their quota on every answer, to say when the period ends.
 */
export function pauseOf(status: number, fields: Fields): number | undefined {
  const [quota] = quotasIn(fields);
  const isUsedUp = quota?.left === 0 && !isCached(fields);
  const isPushback = status === 403 || status === 429 || status >= 500;
  if (quota && !isUsedUp && !isPushback) return undefined;
  const wait = retryAfter(fields);
  if (wait === 0 && isUsedUp && status >= 400) return quota.reset;
  return fields.has("retry-after") ? wait : undefined;
}

function isCached(fields: Fields): boolean {
  const statuses = CACHE_FIELDS.flatMap((name) => fields.get(name) ?? []);
  return Number(fields.get("age")?.[0]) > 0 || statuses.some((status) => /(\b|_)(hit|stale)\b/i.test(status));
}

/**
 * The least left comes first. The IETF's drafts have had `RateLimit: "name";r=5;t=30`, `RateLimit: remaining=5, reset=30`
 * and a field for each number, which most servers write with `X-`.
 */
function quotasIn(fields: Fields): Quota[] {
  const combined = fields.get("ratelimit")?.join();
  const pair = QUOTA_FIELDS.find(([remaining]) => fields.has(remaining));
  if (!combined && !pair) return [];
  const policies = (/\bremaining=/.test(combined ?? "") ? [combined as string] : (combined?.split(",") ?? [])).map(
    (policy) => [/\b(?:r|remaining)=(\d+)/.exec(policy)?.[1], /\b(?:t|reset)=(\d+)/.exec(policy)?.[1]],
  );
  if (pair) policies.push(pair.map((name) => fields.get(name)?.[0]));
  return policies
    .map(([left = "", reset = ""]) => ({ left: Math.floor(Number.parseFloat(left)), reset: waitOf(reset, fields) }))
    .filter(({ left }) => left >= 0)
    .sort((a, b) => a.left - b.left || b.reset - a.reset);
}

/** Servers put raw UTF-8, or any other bytes, in Location. Browsers send them back percent-encoded. */
export function escapeRawBytes(location: string): string {
  return location.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
}

export function parseRange(field = ""): { from: number; to: number; total: number } | undefined {
  const [, from, to, total] = /^bytes[ =](\d+)-(\d+)\/(\d+)$/i.exec(field) ?? [];
  return total ? { from: Number(from), to: Number(to), total: Number(total) } : undefined;
}

/** What `If-Range` can name the version by. A weak ETag does not promise the same bytes, nor does a date of this very second. */
export function validatorOf({ etag, lastModified }: Reply, fields: Fields): string | undefined {
  if (etag && /^"[ -~]*"$/.test(etag)) return etag;
  if (parseDate(lastModified) === parseDate(fields.get("date")?.[0])) return undefined;
  return lastModified && /^[ -~]+$/.test(lastModified) ? lastModified : undefined;
}

/** A date names one version only if the file was a minute old when it was served (RFC 9110, 8.8.2.2). */
export function isStrong(validator: string, fields: Fields): boolean {
  return validator.startsWith('"') || parseDate(fields.get("date")?.[0]) - parseDate(validator) >= 60_000;
}
