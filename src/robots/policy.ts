/** `--robots`: a fetch goes only once its origin's robots.txt is known, and allows it. */

import { type Fetch, nextUrlOf } from "../model/fetch.js";
import { type Failed, type FinalOutcome, failure, type RobotsRules } from "../model/outcome.js";
import type { NewResult } from "../model/result.js";
import { originOf } from "../model/urls.js";
import { allows, ordered } from "./match.js";

/** Where the rules are `unknown` and nobody has asked for them yet, `robots` is the fetch that does. */
export type Permission = { kind: "allowed"; crawlDelay: number } | { kind: "unknown"; robots?: Fetch } | Failed;

/** The rules, or why the origin's rows fail; neither while they are being fetched. */
export type RobotsEntry = { expires: number } & Partial<RobotsRules> & { failure?: Failed };

export interface RobotsStorage {
  get(origin: string): RobotsEntry | undefined;
  put(fetch: number, origin: string, entry: RobotsEntry): void;
  originOf(fetch: number): string;
}

/** RFC 9309 lets rules stand for a day. An origin that could not be asked is asked again sooner. */
const KEPT = { rules: 86_400_000, failure: 600_000 };

export class RobotsPolicy {
  readonly #storage: RobotsStorage;
  readonly #maxWait: number;
  #fetches = 0;

  constructor(storage: RobotsStorage, maxWait: number) {
    this.#maxWait = maxWait;
    this.#storage = storage;
  }

  check(fetch: Fetch, host: number, now: number): Permission {
    const url = nextUrlOf(fetch);
    if (fetch.kind === "robots" || fetch.kind === "certificate" || url.startsWith("ftp"))
      return { kind: "allowed", crawlDelay: 0 };
    const origin = originOf(url);
    const pathStart = url.indexOf("/", 8);
    const entry = this.#storage.get(origin);
    if (!entry || entry.expires <= now) {
      const id = ++this.#fetches;
      this.#storage.put(id, origin, { expires: Number.MAX_SAFE_INTEGER });
      const file = `${url.slice(0, pathStart)}/robots.txt`;
      return { kind: "unknown", robots: { kind: "robots", id, home: host, ticket: 0, url: file } };
    }
    if (!entry.rules) return entry.failure ?? { kind: "unknown" };
    if (allows(entry.rules, url.slice(pathStart))) return { kind: "allowed", crawlDelay: entry.crawlDelay ?? 0 };
    return failure("robots", `${origin}/robots.txt does not allow it`);
  }

  learn({ id, outcome }: NewResult, now: number): void {
    const failed = failureOf(outcome, this.#maxWait);
    const { rules, crawlDelay } = outcome.kind === "robots" ? outcome : { rules: [], crawlDelay: 0 };
    const entry = failed
      ? { failure: failed, expires: now + KEPT.failure }
      : { rules: ordered(rules), crawlDelay, expires: now + KEPT.rules };
    this.#storage.put(id, this.#storage.originOf(id), entry);
  }
}

/** A file that is unavailable (4xx, or behind too many redirects) allows everything; an unreachable one nothing. */
function failureOf(outcome: FinalOutcome, maxWait: number): Failed | undefined {
  if (outcome.kind === "robots" && outcome.crawlDelay > maxWait) {
    const asked = `robots.txt asks for a Crawl-delay of ${outcome.crawlDelay / 1000}s, over --max-wait`;
    return failure("host_blocked", `${asked}: come back when it asks for less`);
  }
  if (outcome.kind !== "failed") return undefined;
  const { error, status = 0, message } = outcome;
  if (status >= 300 && status < 500 && status !== 429) return undefined;
  return failure(error === "http_status" ? "host_down" : error, `robots.txt cannot be read: ${message}`);
}
