/** `--robots`: a fetch goes only once its origin's robots.txt is known, and allows it. */

import { type Fetch, nextUrlOf } from "../model/fetch.js";
import { type Failed, type FinalOutcome, failure } from "../model/outcome.js";
import { originOf } from "../model/urls.js";
import { allows, ordered } from "./match.js";
import { optOutInRobots, orderedTraining } from "./opt-outs.js";
import { parseRobots, type RobotsRules } from "./parse.js";

export type Permission = { kind: "allowed"; crawlDelay: number } | { kind: "unknown" } | Failed;

/** The rules, or why the origin's rows fail; neither while they are being fetched. */
export type RobotsEntry = { expires: number } & Partial<RobotsRules> & { failure?: Failed };

export interface RobotsStorage {
  get(origin: string): RobotsEntry | undefined;
  put(origin: string, entry: RobotsEntry): void;
}

/** Fetches a robots.txt. After `learn`, the host's waiting fetches are to be checked again. */
export type AskForRobots = (url: string, host: number, learn: (outcome: FinalOutcome, now: number) => void) => void;

type Settings = { maxWait: number; userAgent: string; optOuts: boolean };

/** RFC 9309 lets rules stand for a day. An origin that could not be asked is asked again sooner. */
const KEPT = { rules: 86_400_000, failure: 600_000 };

export class RobotsPolicy {
  readonly #storage: RobotsStorage;
  readonly #settings: Settings;
  readonly #ask: AskForRobots;

  constructor(storage: RobotsStorage, settings: Settings, ask: AskForRobots) {
    this.#storage = storage;
    this.#settings = settings;
    this.#ask = ask;
  }

  check(fetch: Fetch, host: number, now: number): Permission {
    const url = nextUrlOf(fetch);
    if (fetch.kind === "small" || url.startsWith("ftp")) return { kind: "allowed", crawlDelay: 0 };
    const origin = originOf(url);
    const pathStart = url.indexOf("/", 8);
    const entry = this.#storage.get(origin);
    if (!entry || entry.expires <= now) {
      this.#storage.put(origin, { expires: Number.MAX_SAFE_INTEGER });
      this.#ask(`${url.slice(0, pathStart)}/robots.txt`, host, (outcome, at) => this.#learn(origin, outcome, at));
      return { kind: "unknown" };
    }
    if (!entry.rules) return entry.failure ?? { kind: "unknown" };
    const path = url.slice(pathStart);
    if (!allows(entry.rules, path)) return failure("robots", `${origin}/robots.txt does not allow it`);
    // Nothing is trained on a list.
    const optOut = entry.training && fetch.kind === "file" ? optOutInRobots(entry.training, path) : undefined;
    return optOut ?? { kind: "allowed", crawlDelay: entry.crawlDelay ?? 0 };
  }

  #learn(origin: string, outcome: FinalOutcome, now: number): void {
    const { text, isCut } = outcome.kind === "body" ? outcome : { text: "", isCut: false };
    const wholeLines = isCut ? text.slice(0, text.lastIndexOf("\n") + 1) : text;
    const { rules, crawlDelay, training } = parseRobots(wholeLines, this.#settings.userAgent);
    const failed = failureOf(outcome, crawlDelay, this.#settings.maxWait);
    const entry = failed
      ? { failure: failed, expires: now + KEPT.failure }
      : {
          rules: ordered(rules),
          crawlDelay,
          ...(this.#settings.optOuts && { training: orderedTraining(training) }),
          expires: now + KEPT.rules,
        };
    this.#storage.put(origin, entry);
  }
}

/** A file that is unavailable (4xx, or behind too many redirects) allows everything; an unreachable one nothing. */
function failureOf(outcome: FinalOutcome, crawlDelay: number, maxWait: number): Failed | undefined {
  if (crawlDelay > maxWait) {
    const asked = `robots.txt asks for a Crawl-delay of ${crawlDelay / 1000}s, over --max-wait`;
    return failure("host_blocked", `${asked}: come back when it asks for less`);
  }
  if (outcome.kind !== "failed") return undefined;
  const { error, status = 0, message } = outcome;
  if (status >= 300 && status < 500 && status !== 429) return undefined;
  return failure(error === "http_status" ? "host_down" : error, `robots.txt cannot be read: ${message}`);
}
