/**
 * Names to addresses, as the system would answer but for thousands of names at once: the hosts file first, then the
 * name servers directly. The system's own look-up runs two at a time, so it is only asked where it may know more.
 */
import { randomBytes } from "node:crypto";
import { lookup, Resolver } from "node:dns/promises";
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { now } from "../clock.js";
import { codeOf, HaltError, type Problem } from "../errors.js";
import type { Settings } from "../settings/settings.js";
import { asAddress, sorted } from "./addresses.js";
import { backoff } from "./backoff.js";
import { readHostsFile } from "./hosts-file.js";
import { Turnstile } from "./turnstile.js";

/** Sorted addresses and how long they hold, in milliseconds. */
export type Answer = { addresses: string[]; ttl: number } | Problem;

/** A query that is not answered soon gives up its place, so that silent names hold up nobody, yet cannot flood. */
const QUERIES = { atOnce: 256, patience: 250, timeout: 2000, tries: 2 };

/** The system gives a second opinion on a name that DNS does not know, as long as few are waiting for one. */
const SYSTEM = { atOnce: 2, patience: 30_000, queue: 16, ttl: 300_000 };

/** The resolver counts as gone when it has answered nothing for this long. */
const GONE = { after: 5000, askEvery: 1000 };

const FOREVER = 2 ** 40;
const NO_SUCH_NAME = /^(ENOTFOUND|ENODATA|EBADNAME|EAI_NONAME|EAI_NODATA|EINVAL)$/;
const CAUSES: Record<string, string> = { ETIMEOUT: "no answer", ESERVFAIL: "SERVFAIL", ECONNREFUSED: "no name server" };

export class Dns {
  readonly #settings: Pick<Settings, "dnsServer" | "retries" | "retryWait">;
  readonly #resolver = new Resolver({ timeout: QUERIES.timeout, tries: QUERIES.tries });
  readonly #queries = new Turnstile(QUERIES.atOnce, QUERIES.patience);
  readonly #system = new Turnstile(SYSTEM.atOnce, SYSTEM.patience);
  readonly #closed = new AbortController();
  #hosts: Map<string, string[]> | undefined;
  /** The system has found a name that the name servers did not, as behind a VPN. */
  #systemKnowsMore = false;
  #answeredAt = 0;
  #lastFound = "";
  #checking: Promise<void> | undefined;

  constructor(settings: Pick<Settings, "dnsServer" | "retries" | "retryWait">) {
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
    for (let retry = 1; ; retry++) {
      const askedAt = now();
      const answer = await this.#ask(name);
      if (!("error" in answer) || answer.error !== "dns_failed") return answer;
      if (this.#answeredAt < askedAt) await this.#check(name);
      if (retry > retries) return answer;
      await sleep(backoff(retry, this.#settings.retryWait), undefined, this.#closed);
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
    this.#resolver.cancel();
  }

  async #ask(name: string): Promise<Answer> {
    const mayAskSystem = this.#settings.dnsServer.length === 0;
    const isLocal = mayAskSystem && (!name.includes(".") || name.endsWith(".local"));
    let answer = isLocal ? await this.#askSystem(name) : await this.#query(name, 4);
    if (answer === "ENODATA" && !isLocal) answer = await this.#query(name, 6);
    if (typeof answer !== "string") return answer;
    const worthAsking = this.#systemKnowsMore || this.#system.waiting < SYSTEM.queue;
    if (mayAskSystem && !isLocal && worthAsking && /^(ENOTFOUND|ECONNREFUSED|EREFUSED|EBADNAME)$/.test(answer)) {
      const second = await this.#askSystem(name);
      this.#systemKnowsMore ||= typeof second !== "string";
      if (typeof second !== "string") return second;
    }
    if (NO_SUCH_NAME.test(answer)) return { error: "dns_not_found", message: `DNS has no address for ${name}` };
    return { error: "dns_failed", message: `DNS failed for ${name}: ${CAUSES[answer] ?? answer}` };
  }

  /** Gives an error's code in place of an answer. */
  #query(name: string, family: 4 | 6): Promise<Exclude<Answer, Problem> | string> {
    return this.#queries.pass(async () => {
      this.#closed.signal.throwIfAborted();
      try {
        const records = await this.#resolver[`resolve${family}`](name, { ttl: true });
        if (records.length === 0) return "ENODATA";
        this.#answeredAt = now();
        this.#lastFound = name;
        const addresses = sorted(records.map(({ address }) => asAddress(address) as string));
        return { addresses, ttl: Math.min(...records.map(({ ttl }) => ttl)) * 1000 };
      } catch (error) {
        if (/^(ENOTFOUND|ENODATA)$/.test(codeOf(error))) this.#answeredAt = now();
        return codeOf(error);
      }
    });
  }

  #askSystem(name: string): Promise<Exclude<Answer, Problem> | string> {
    return this.#system.pass(async () => {
      this.#closed.signal.throwIfAborted();
      try {
        const found = await lookup(name, { all: true });
        this.#answeredAt = now();
        return { addresses: sorted(found.map(({ address }) => asAddress(address) as string)), ttl: SYSTEM.ttl };
      } catch (error) {
        return codeOf(error);
      }
    });
  }

  /** Asks for a name that cannot be in any cache. "No such name" proves that the resolver reaches the world. */
  #check(failing: string): Promise<void> {
    const run = async (): Promise<void> => {
      const zone = (this.#lastFound || failing).split(".").pop();
      for (const since = now(); ; await sleep(GONE.askEvery, undefined, this.#closed)) {
        await this.#query(`politeget-${randomBytes(6).toString("hex")}.${zone}`, 4);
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
