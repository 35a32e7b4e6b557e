/** `--robots`: a job goes only once its origin's robots.txt is known, and allows it. Until then it waits on disk. */
import { LONGEST_PAUSE } from "../channel/host-rules.js";
import type { Database } from "../frontier/db/database.js";
import { type Conclusion, type Fetch, isRobots, nextUrlOf } from "../frontier/messages.js";
import { type Deferred, Due } from "../frontier/tables/deferred.js";
import type { HostRecord, Hosts } from "../frontier/tables/hosts.js";
import { originOf } from "../model/urls.js";
import type { Failed, RobotsRules } from "../pool/messages.js";
import { now } from "../runtime/clock.js";
import { allows, ordered } from "./match.js";

/** The rules, or why the origin's rows fail; neither while they are being fetched. */
type Entry = { expires: number } & Partial<RobotsRules> & { failure?: Failed };

/** RFC 9309 lets rules stand for a day. An origin that could not be asked is asked again sooner. */
const KEPT = { rules: 86_400_000, failure: 600_000 };

/** Bytes of rules that are kept in memory. */
const CACHED = 4 << 20;

export class Robots {
  readonly #db: Database;
  readonly #aside: Deferred;
  readonly #hosts: Hosts;
  readonly #cache = new Map<string, Entry>();
  #cached = 0;
  #fetches = 0;

  constructor(db: Database, aside: Deferred, hosts: Hosts) {
    this.#db = db;
    this.#aside = aside;
    this.#hosts = hosts;
    db.run("DELETE FROM robots");
  }

  /** The crawl delay if the job may go, why it ends if it may not, and undefined if it has been set aside. */
  check(job: Fetch, host: HostRecord): number | Failed | undefined {
    const url = nextUrlOf(job);
    if (isRobots(job) || url.startsWith("ftp:")) return 0;
    const origin = originOf(url);
    const entry = this.#entryOf(origin);
    if (!entry || entry.expires <= now()) {
      this.#store(origin, { expires: Number.MAX_SAFE_INTEGER }, --this.#fetches);
      const file = `${url.slice(0, url.indexOf("/", 8))}/robots.txt`;
      this.#aside.put({ id: this.#fetches, home: host.id, ticket: 0, url: file }, host, Due.hop);
    } else if (entry.failure) return entry.failure;
    else if (entry.rules) {
      if (allows(entry.rules, url.slice(url.indexOf("/", 8)))) return entry.crawlDelay ?? 0;
      return { kind: "failed", error: "robots", message: `${origin}/robots.txt does not allow it` };
    }
    return void this.#aside.put(job, host, Due.robots);
  }

  learn({ id, home, outcome }: Conclusion): void {
    const origin = this.#db.value<string>("SELECT origin FROM robots WHERE fetch = ?", id) as string;
    const failure = failureOf(outcome);
    const { rules, crawlDelay } = outcome.kind === "robots" ? outcome : { rules: [], crawlDelay: 0 };
    const entry = failure ? { failure } : { rules: ordered(rules), crawlDelay };
    this.#store(origin, { ...entry, expires: now() + (failure ? KEPT.failure : KEPT.rules) }, id);
    this.#aside.unblock(this.#hosts.get(home));
  }

  #entryOf(origin: string): Entry | undefined {
    const cached = this.#cache.get(origin);
    if (cached) return cached;
    const json = this.#db.value<string>("SELECT json FROM robots WHERE origin = ?", origin);
    return json ? this.#remember(origin, JSON.parse(json) as Entry, json.length) : undefined;
  }

  #store(origin: string, entry: Entry, fetch: number): void {
    const json = JSON.stringify(entry);
    this.#db.run("REPLACE INTO robots VALUES (?, ?, ?)", fetch, origin, json);
    this.#remember(origin, entry, json.length);
  }

  #remember(origin: string, entry: Entry, bytes: number): Entry {
    if (this.#cached > CACHED) {
      this.#cache.clear();
      this.#cached = 0;
    }
    this.#cached += bytes + 4 * origin.length;
    this.#cache.set(origin, entry);
    return entry;
  }
}

/** A file that is unavailable (4xx, or behind too many redirects) allows everything; an unreachable one nothing. */
function failureOf(outcome: Conclusion["outcome"]): Failed | undefined {
  if (outcome.kind === "robots" && outcome.crawlDelay > LONGEST_PAUSE) {
    const message = `robots.txt asks for a Crawl-delay of ${outcome.crawlDelay / 1000}s, over 10 minutes: come back when it asks for less`;
    return { kind: "failed", error: "host_blocked", message };
  }
  if (outcome.kind !== "failed") return undefined;
  const { error, status = 0, message } = outcome;
  if (status >= 300 && status < 500 && status !== 429) return undefined;
  const code = error === "http_status" ? "host_down" : error;
  return { kind: "failed", error: code, message: `robots.txt cannot be read: ${message}` };
}
