/**
 * Takes fetches from the frontier, finds each host's address, and gives their requests to that address's channel. An
 * outcome has the request made again, or goes to the `Settler`.
 *
 * A host is in one channel at a time. It moves only once that channel has ended all its requests.
 */

import { isDeepStrictEqual } from "node:util";
import type { News, Refill, Supply } from "../admission/messages.js";
import type { ChannelCommand, Report } from "../channel/link.js";
import type { Problem } from "../model/errors.js";
import { type Fetch, nextUrlOf, type OwnFetch } from "../model/fetch.js";
import { type FinalOutcome, failure, type Outcome, type Redirect, type TimedOutcome } from "../model/outcome.js";
import { proxyResolves } from "../model/proxy.js";
import { mayRepeat } from "../model/repeats.js";
import type { Request } from "../model/request.js";
import { now } from "../runtime/clock.js";
import { ruleFor } from "../settings/hosts.js";
import type { Settings } from "../settings/settings.js";
import { asAddress, refusal } from "./addresses.js";
import { Tokens } from "./auth/tokens.js";
import { Dns } from "./dns/dns.js";
import { PinnedAddress } from "./dns/pinned-address.js";
import { type Route, RoutedHost } from "./host.js";
import { Issuers } from "./issuers.js";
import { NetworkCheck } from "./network-check.js";
import { NewsOutbox } from "./outbox.js";
import { Proxies } from "./proxies.js";
import { RequestBuilder } from "./requests.js";
import { missingIssuer, repeat } from "./retry-policy.js";
import { Router } from "./router.js";
import { Settler } from "./settler.js";

export interface ProducerListener {
  toChannel(channel: number, command: ChannelCommand): void;
  toFrontier(news: News): void;
  /** Its outcome is for `issuers`. */
  fetch(fetch: OwnFetch): void;
  /** A request starts, or has ended. */
  request(event: "getting" | "done", worker: number, url: string, outcome?: Outcome): void;
  warn(text: string): void;
  halt(error: Error): void;
}

/** A fetch whose server's issuer is being fetched looks again this often. */
const ISSUER_WAIT = 500;

/** A refused fetch waits at least this long for other fetches to show whether the token is still good. */
const TOKEN_WAIT = 1000;

const SKIPPED = failure("excluded", "its host is set to be skipped");

export class Producer {
  readonly requests: RequestBuilder;
  readonly network: NetworkCheck;
  readonly #settings: Settings;
  readonly #listener: ProducerListener;
  readonly #proxies = new Proxies(process.env);
  readonly #router: Router;
  readonly #dns: Dns;
  readonly #outbox: NewsOutbox;
  readonly #settler: Settler;
  readonly #tokens: Tokens;
  readonly issuers = new Issuers((fetch) => this.#listener.fetch(fetch));
  readonly #hosts = new Map<number, RoutedHost>();
  /** The host of each request that is in a channel. */
  readonly #inChannels = new Map<number, RoutedHost>();
  #hasWarnedOfExpiry = false;
  #closed = false;

  constructor(settings: Settings, listener: ProducerListener) {
    this.#settings = settings;
    this.#listener = listener;
    this.#tokens = new Tokens(settings.timeout, {
      obtained: () => {
        for (const host of this.#hosts.values()) this.#dispatch(host);
      },
      halt: (error) => this.#halt(error),
    });
    this.requests = new RequestBuilder(settings, this.#tokens, listener.warn);
    this.#router = new Router(settings, listener.toChannel);
    this.#dns = new Dns(settings);
    this.#outbox = new NewsOutbox(listener.toFrontier);
    this.#settler = new Settler(settings, this.#outbox);
    this.network = new NetworkCheck(this.#dns, (error) => this.#halt(error));
  }

  /** How many hosts it has, and how many of them wait for DNS. */
  countHosts(): { hosts: number; resolving: number } {
    let resolving = 0;
    for (const { pinned, held } of this.#hosts.values()) if (pinned.looking && held.length > 0) resolving++;
    return { hosts: this.#hosts.size, resolving };
  }

  take({ drops, refills, recalls, runLeft = 0 }: Supply): void {
    this.#router.runLeft = runLeft;
    for (const id of drops) {
      this.#router.drop(this.#hosts.get(id) as RoutedHost);
      this.#hosts.delete(id);
    }
    for (const refill of refills) {
      const host = this.#hosts.get(refill.host) ?? this.#addHost(refill);
      host.left = refill.left;
      host.needed = refill.needed ?? Infinity;
      host.state.crawlDelay = refill.crawlDelay;
      host.recalled = false;
      host.fetches += refill.fetches.length;
      host.afterRefill = host.fetches;
      host.held.push(...refill.fetches);
      this.#dispatch(host);
    }
    for (const id of recalls) {
      const host = this.#hosts.get(id) as RoutedHost;
      host.recalled = true;
      this.#router.recall(host);
      this.#dispatch(host);
    }
  }

  hear(report: Report): void {
    if (report.kind === "refusing") {
      const advice = "it may want a login, or refuse us";
      return this.#listener.warn(`${report.host} has answered 403 to every row so far: ${advice}`);
    }
    if (report.kind === "blocked") return void this.#outbox.news().blocks.push(report);
    const host = this.#inChannels.get(report.id);
    const fetch = host?.inChannel.get(report.id);
    if (!host || !fetch) return;
    if (report.worker >= 0) {
      const outcome = report.kind === "ended" ? report.outcome : undefined;
      this.#listener.request(report.kind === "started" ? "getting" : "done", report.worker, nextUrlOf(fetch), outcome);
      this.#settler.arrived(fetch);
    }
    if (report.kind !== "ended") return;
    this.#inChannels.delete(report.id);
    host.inChannel.delete(report.id);
    report.state.crawlDelay = host.state.crawlDelay;
    host.state = report.state;
    this.#ended(host, fetch, report.worker, report.outcome);
    if (host.held.length > 0) this.#dispatch(host);
  }

  /** The settings' `delay` or `hosts` have changed. */
  rulesChanged(): void {
    for (const host of this.#hosts.values()) {
      const old = host.rule;
      host.rule = ruleFor(host.name, this.#settings.hosts);
      const changes = isDeepStrictEqual(old, host.rule) ? {} : { revisions: this.requests.revisions(host) };
      if (old.tokenCommand !== host.rule.tokenCommand) this.#router.recall(host);
      if (host.route) this.#router.give(host, { requests: [], ...changes });
      this.#dispatch(host);
    }
  }

  /** The frontier gets all news so far, before a message that must not overtake it. */
  flush(): void {
    this.#outbox.flush();
  }

  /** Stops asking DNS and sends what news it has. */
  close(): void {
    this.#closed = true;
    this.#dns.close();
    this.#tokens.close();
    this.#outbox.flush();
  }

  #halt(error: Error): void {
    if (!this.#closed) this.#listener.halt(error);
  }

  #addHost({ host: id, first }: Refill): RoutedHost {
    const { name, state } = first as NonNullable<Refill["first"]>;
    const pinned = new PinnedAddress(name, state.pin, this.#dns, {
      halt: (error) => this.#halt(error),
      located: (moved) => {
        if (this.#closed || this.#hosts.get(id) !== host) return;
        if (moved) this.#router.recall(host);
        this.#dispatch(host);
      },
    });
    const host = new RoutedHost(id, name, state, ruleFor(name, this.#settings.hosts), pinned);
    this.#hosts.set(id, host);
    return host;
  }

  /** Gives the host's held fetches to its channel, as far as they can go now. */
  #dispatch(host: RoutedHost): void {
    if (host.recalled) return void host.held.splice(0).map((fetch) => this.#settler.sendBack(host, fetch, 0));
    if (host.rule.skip) for (const fetch of host.held.splice(0)) this.#settler.settle(host, fetch, -1, SKIPPED, false);
    const command = host.held.length > 0 && this.requests.tokenCommandOf(host.name, host.rule);
    if (command && !this.#tokens.of(command).value) return;
    const [fresh, repeated]: [Request[], Request[]] = [[], []];
    for (let fetch = host.held[0]; fetch; fetch = host.held[0]) {
      let proxy: string | undefined;
      try {
        proxy = this.#proxies.for(nextUrlOf(fetch), host.name);
      } catch (error) {
        return this.#halt(error as Error);
      }
      const proxied = proxyResolves(proxy);
      const address = proxied ? (asAddress(host.name) ?? host.name) : host.pinned.current();
      if (address === undefined) break;
      const moves = typeof address === "string" && (host.route?.address !== address || host.route.proxied !== proxied);
      if (moves && host.inChannel.size > 0) break;
      host.held.shift();
      if (moves) {
        this.#router.move(host, address, proxied);
        // Admission bounds the hosts on one address, so it must hear of this one before it has a result.
        this.#outbox.changed(host);
      }
      const problem = typeof address === "string" ? this.#refusal(host.route as Route, fetch) : address;
      const chain = problem ? undefined : this.issuers.chainFor(fetch, host);
      if (problem) this.#settler.settle(host, fetch, -1, { kind: "failed", ...problem }, true);
      // It waits in the frontier, since the issuer's host may need this one's place.
      else if (chain === "pending") this.#settler.sendBack(host, fetch, now() + ISSUER_WAIT);
      else {
        const intermediates = typeof chain === "object" ? chain.pem : undefined;
        const request = this.requests.make(fetch, host.name, host.rule, { proxy, intermediates });
        (fetch.repeats ? repeated : fresh).push(request);
        this.#inChannels.set(request.id, host);
        host.inChannel.set(request.id, fetch);
      }
    }
    const requests = [...repeated, ...fresh];
    if (requests.length > 0) this.#router.give(host, { requests, repeated: repeated.length });
  }

  #refusal({ address, scope }: Route, fetch: Fetch): Problem | undefined {
    return scope && refusal(address, scope, { publicOnly: this.#settings.publicOnly, fromPublic: !!fetch.fromPublic });
  }

  #ended(host: RoutedHost, fetch: Fetch, worker: number, outcome: Outcome): void {
    const route = host.route as Route;
    if (outcome.kind === "again") {
      if (outcome.reason === "local") this.network.lacking(outcome.message ?? "");
      const failed = repeat(fetch, outcome);
      return failed ? this.#settler.settle(host, fetch, worker, failed, true, route) : void host.held.push(fetch);
    }
    const issuerUrl = missingIssuer(fetch, outcome);
    if (issuerUrl) {
      fetch.issuerUrl = host.issuerUrl = issuerUrl;
      return void host.held.push(fetch);
    }
    if (outcome.status !== undefined) this.network.alive();
    if (fetch.tokenFrom && this.#awaitsToken(host, fetch, outcome)) return;
    if (outcome.status === 401 && fetch.kind === "file") this.#warnOfExpiry(host);
    if (outcome.kind === "redirect") {
      fetch.fromPublic ||= route.scope === "public";
      if (outcome.cookies.length > 0) this.requests.cookies.learn(outcome.cookies, nextUrlOf(fetch), host.name);
    }
    const unreached = outcome.kind === "failed" && outcome.unreached;
    if (unreached) this.network.unanswered();
    if (unreached === "connect" && !route.proxied) this.#tryNextAddress(host, fetch, worker, outcome);
    else this.#settler.settle(host, fetch, worker, outcome, worker >= 0, route);
  }

  /** An address that does not connect costs no attempt while the host has one that is untried. */
  #tryNextAddress(host: RoutedHost, fetch: Fetch, worker: number, outcome: FinalOutcome | Redirect): void {
    const route = host.route as Route;
    host.pinned.leave(route.address).then(
      (untried) => {
        if (this.#closed) return;
        if (!untried || !mayRepeat(fetch, "address"))
          return this.#settler.settle(host, fetch, worker, outcome, true, route);
        host.state.failures = undefined;
        host.held.unshift(fetch);
        this.#dispatch(host);
      },
      (error: Error) => this.#halt(error),
    );
  }

  /** Returns whether the request is made again, since its token may have expired. */
  #awaitsToken(host: RoutedHost, fetch: Fetch, { status = 0, served = 0 }: TimedOutcome): boolean {
    const command = this.requests.tokenCommandOf(host.name, host.rule);
    if (!command || fetch.kind === "small") return false;
    const token = this.#tokens.of(command);
    if (status > 0 && status < 400) token.accepted(fetch, now() - served);
    if (status !== 401) return false;
    const next = token.refused(fetch, now());
    if (next === "repeatLater") this.#settler.sendBack(host, fetch, now() + TOKEN_WAIT + 2 * host.pace(this.#settings));
    else if (next !== "fail") host.held.unshift(fetch);
    if (next === "renew") {
      this.#tokens.renew(command);
      for (const other of this.#hosts.values())
        if (this.requests.tokenCommandOf(other.name, other.rule) === command) this.#router.recall(other);
    }
    return next !== "fail";
  }

  #warnOfExpiry({ name, state, rule }: RoutedHost): void {
    if (this.#hasWarnedOfExpiry || !state.served || this.requests.tokenCommandOf(name, rule)) return;
    this.#hasWarnedOfExpiry = true;
    this.#listener.warn(`${name} has started to answer 401. If its token has expired, --token-command can renew it`);
  }
}
