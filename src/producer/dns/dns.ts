/**
 * Names to addresses, as the system would answer but for thousands of names at once: the hosts file first, then the
 * name servers directly. The system's own look-up runs two at a time, so it is only asked where it may know more.
 */
import { randomBytes } from "node:crypto";
import { lookup, Resolver } from "node:dns/promises";
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, HaltError, type Problem } from "../../model/errors.js";
import { now } from "../../runtime/clock.js";
import type { Settings } from "../../settings/settings.js";
import { asAddress, sorted } from "../addresses.js";
import { backoff } from "../backoff.js";
import { readHostsFile } from "./hosts-file.js";
import { Limiter } from "./limiter.js";
import { QueryRate, type Round } from "./query-rate.js";

/** Sorted addresses and how long they hold, in milliseconds. */
export type Answer = { addresses: string[]; ttl: number } | Problem;

/** An error's code stands in place of an answer. */
type Reply = Exclude<Answer, Problem> | string;

type LookUp = (name: string) => Promise<{ address: string }[]>;

/** What one name's queries have in common. */
interface Attempts {
  /** The round of its last query, if that had no answer. */
  unanswered?: Round | undefined;
  /** It goes ahead of new names, since its answer tells how the resolver is doing. */
  urgent?: boolean;
}

/** A query that is not answered soon gives up its place, so that silent names hold up nobody, yet cannot flood. */
const QUERIES = { atOnce: 256, patience: 250, timeout: 2000, tries: 2 };

/** Tries without an answer that cost no retry. One is needed to learn whether the resolver drops queries. */
const FREE_TRIES = { usually: 1, overloaded: 10 };

/** The system gives a second opinion on a name that DNS does not know. Beyond `queue`, the name fails for now. */
const SYSTEM = { atOnce: 2, patience: 30_000, queue: 4096, ttl: 300_000 };

/** The resolver counts as gone when it has answered nothing for this long. */
const GONE = { after: 5000, askEvery: 1000 };

const FOREVER = 2 ** 40;
const NO_SUCH_NAME = /^(ENOTFOUND|ENODATA|EBADNAME|EAI_NONAME|EAI_NODATA|EINVAL)$/;
const CAUSES: Record<string, string> = {
  ETIMEOUT: "no answer",
  EREFUSED: "REFUSED",
  EBUSY: "too many names wait for the system's look-up",
  ESERVFAIL: "SERVFAIL",
  ECONNREFUSED: "no name server",
};

const askSystem: LookUp = (name) => lookup(name, { all: true });

export class Dns {
  readonly #settings: Pick<Settings, "dnsServer" | "retries" | "retryWait">;
  readonly #resolver = new Resolver({ timeout: QUERIES.timeout, tries: QUERIES.tries });
  readonly #queries = new Limiter(QUERIES.atOnce, QUERIES.patience);
  readonly #rate = new QueryRate();
  readonly #lookUp: LookUp | undefined;
  readonly #system = new Limiter(SYSTEM.atOnce, SYSTEM.patience);
  readonly #closed = new AbortController();
  #hosts: Map<string, string[]> | undefined;
  #answeredAt = 0;
  #lastFound = "";
  #checking: Promise<void> | undefined;

  constructor(
    settings: Pick<Settings, "dnsServer" | "retries" | "retryWait">,
    lookUp = settings.dnsServer.length === 0 ? askSystem : undefined,
  ) {
    this.#lookUp = lookUp;
    this.#settings = settings;
    if (settings.dnsServer.length > 0) this.#resolver.setServers(settings.dnsServer);
    setMaxListeners(0, this.#closed.signal);
  }

  /** The answer that needs no query, if there is one. */
  known(name: string): Answer | undefined {
    const literal = asAddress(name);
    if (literal) return { addresses: [literal], ttl: FOREVER };
    this.#hosts ??= readHostsFile();
    const addresses = this.#hosts.get(name) ?? (/(^|\.)localhost$/.test(name) ? ["127.0.0.1", "::1"] : undefined);
    return addresses && { addresses: sorted(addresses), ttl: FOREVER };
  }

  /** IPv6 addresses only where the name has no others. Rejects if the resolver is gone, or after `close`. */
  async resolve(name: string, retries = this.#settings.retries): Promise<Answer> {
    const attempts: Attempts = {};
    for (let retry = 1, freeTries = 0; ; ) {
      const askedAt = now();
      const answer = await this.#ask(name, attempts);
      if (!("error" in answer) || answer.error !== "dns_failed") return answer;
      if (this.#answeredAt < askedAt) await this.#check(name);
      attempts.urgent = attempts.unanswered !== undefined;
      const allowed = this.#rate.isOverloaded(now()) ? FREE_TRIES.overloaded : FREE_TRIES.usually;
      if (attempts.unanswered && freeTries < allowed) freeTries++;
      else if (retry > retries) return answer;
      else await sleep(backoff(retry++, this.#settings.retryWait), undefined, this.#closed);
    }
  }

  async resolveIPv6(name: string): Promise<string[]> {
    const answer = this.known(name) ? "" : await this.#query(name, 6);
    return typeof answer === "string" ? [] : answer.addresses;
  }

  /** Rejects if a resolver that used to answer no longer does, which is how a lost network shows. */
  async checkNetwork(): Promise<void> {
    if (this.#lastFound && now() - this.#answeredAt > GONE.after) await this.#check(this.#lastFound);
  }

  close(): void {
    this.#closed.abort();
    this.#queries.rate = Infinity;
    this.#resolver.cancel();
  }

  async #ask(name: string, attempts: Attempts): Promise<Answer> {
    const lookUp = this.#lookUp;
    const isLocal = lookUp && (!name.includes(".") || name.endsWith(".local"));
    let answer = isLocal ? await this.#askSystem(name, lookUp) : await this.#query(name, 4, attempts);
    if (answer === "ENODATA" && !isLocal) answer = await this.#query(name, 6, attempts);
    if (typeof answer !== "string") return answer;
    if (lookUp && !isLocal && /^(ENOTFOUND|ECONNREFUSED|EREFUSED|EBADNAME)$/.test(answer)) {
      const second = this.#system.waiting < SYSTEM.queue ? await this.#askSystem(name, lookUp) : "EBUSY";
      if (typeof second !== "string") return second;
      // A name is unknown for good only if both say so.
      if (NO_SUCH_NAME.test(answer)) answer = second;
    }
    if (NO_SUCH_NAME.test(answer)) return { error: "dns_not_found", message: `DNS has no address for ${name}` };
    return { error: "dns_failed", message: `DNS failed for ${name}: ${CAUSES[answer] ?? answer}` };
  }

  #query(name: string, family: 4 | 6, attempts: Attempts = {}): Promise<Reply> {
    return this.#queries.pass(async () => {
      this.#closed.signal.throwIfAborted();
      const round = this.#rate.sent(now(), this.#queries.waiting > 0);
      const reply = await this.#send(this.#resolver, name, family);
      this.#closed.signal.throwIfAborted();
      if (reply !== "ETIMEOUT") this.#rate.answered(now(), round, attempts.unanswered);
      attempts.unanswered = reply === "ETIMEOUT" ? round : undefined;
      this.#queries.rate = this.#rate.perSecond;
      return reply;
    }, attempts.urgent);
  }

  async #send(resolver: Resolver, name: string, family: 4 | 6): Promise<Reply> {
    try {
      const records = await resolver[`resolve${family}`](name, { ttl: true });
      if (records.length === 0) return "ENODATA";
      this.#answeredAt = now();
      this.#lastFound = name;
      const addresses = sorted(records.map(({ address }) => asAddress(address) as string));
      return { addresses, ttl: Math.min(...records.map(({ ttl }) => ttl)) * 1000 };
    } catch (error) {
      if (/^(ENOTFOUND|ENODATA|EREFUSED)$/.test(codeOf(error))) this.#answeredAt = now();
      return codeOf(error);
    }
  }

  #askSystem(name: string, lookUp: LookUp): Promise<Reply> {
    return this.#system.pass(async () => {
      this.#closed.signal.throwIfAborted();
      try {
        const found = await lookUp(name);
        this.#answeredAt = now();
        return { addresses: sorted(found.map(({ address }) => asAddress(address) as string)), ttl: SYSTEM.ttl };
      } catch (error) {
        return codeOf(error);
      }
    });
  }

  /** SERVFAIL is said of single names, but of all by a resolver that is cut off. A new client has nothing cached. */
  async #askAgainForLastFound(): Promise<void> {
    const resolver = new Resolver({ timeout: GONE.askEvery, tries: 1 });
    resolver.setServers(this.#resolver.getServers());
    await this.#send(resolver, this.#lastFound, 4);
  }

  /** Asks for a name that cannot be in any cache. "No such name" or a refusal proves that the resolver is at work. */
  #check(failing: string): Promise<void> {
    const run = async (): Promise<void> => {
      const zone = (this.#lastFound || failing).split(".").pop();
      for (const since = now(); ; await sleep(GONE.askEvery, undefined, this.#closed)) {
        const reply = await this.#query(`politeget-${randomBytes(6).toString("hex")}.${zone}`, 4, { urgent: true });
        if (reply === "ESERVFAIL" && this.#lastFound) await this.#askAgainForLastFound();
        if (this.#answeredAt >= since) return;
        if (now() - since < GONE.after) continue;
        const servers = this.#resolver.getServers().join(", ");
        throw new HaltError(
          `the resolver (${servers}) or the network is gone: run the same command again once it is back`,
        );
      }
    };
    this.#checking ??= run().finally(() => {
      this.#checking = undefined;
    });
    return this.#checking;
  }
}
