/**
 * Takes fetches from the frontier, finds each host's address, and gives their requests to that address's channel. An
 * outcome ends its fetch with a result, or sends it back to wait in the frontier as a hop or a retry.
 *
 * A host is in one channel at a time. It moves only once that channel has ended all its requests.
 */

import type { News, Refill, Supply } from "../admission/messages.js";
import type { ChannelCommand, Report } from "../channel/link.js";
import type { Problem } from "../model/errors.js";
import type { Fetch } from "../model/fetch.js";
import { nextUrlOf } from "../model/fetch.js";
import type { FinalOutcome, Outcome, Redirect } from "../model/outcome.js";
import { hasFile } from "../model/outcome.js";
import type { Request } from "../model/request.js";
import { workerName } from "../model/request.js";
import { detailsOf, newResult } from "../model/result.js";
import { hostOf } from "../model/urls.js";
import { now } from "../runtime/clock.js";
import { ruleFor } from "../settings/hosts.js";
import type { Settings } from "../settings/settings.js";
import { asAddress, refusal, scopeOf } from "./addresses.js";
import { Dns } from "./dns/dns.js";
import { PinnedAddress } from "./dns/pinned-address.js";
import type { Route } from "./host.js";
import { RoutedHost } from "./host.js";
import { NetworkCheck } from "./network-check.js";
import { NewsOutbox } from "./outbox.js";
import { Proxies } from "./proxies.js";
import { RequestBuilder } from "./requests.js";
import { decide } from "./retry-policy.js";
import { channelOf } from "./route.js";

export interface ProducerListener {
  toChannel(channel: number, command: ChannelCommand): void;
  toFrontier(news: News): void;
  /** A request starts, or has ended. */
  request(event: "getting" | "done", worker: number, url: string, outcome?: Outcome): void;
  warn(text: string): void;
  halt(error: Error): void;
}

/** While all goes well for a host, the frontier hears its state this often. */
const STATE_EVERY = 500;

export class Producer {
  readonly requests: RequestBuilder;
  readonly network: NetworkCheck;
  readonly #settings: Settings;
  readonly #listener: ProducerListener;
  readonly #proxies = new Proxies(process.env);
  readonly #dns: Dns;
  readonly #outbox: NewsOutbox;
  readonly #hosts = new Map<number, RoutedHost>();
  /** By the id of their request. */
  readonly #inChannels = new Map<number, { fetch: Fetch; host: RoutedHost }>();
  #closed = false;

  constructor(settings: Settings, listener: ProducerListener) {
    this.#settings = settings;
    this.#listener = listener;
    this.requests = new RequestBuilder(settings, listener.warn);
    this.#dns = new Dns(settings);
    this.#outbox = new NewsOutbox(listener.toFrontier);
    this.network = new NetworkCheck(this.#dns, (error) => this.#halt(error));
  }

  /** How many hosts it has, and how many of them wait for DNS. */
  countHosts(): { hosts: number; resolving: number } {
    let resolving = 0;
    for (const { pinned, held } of this.#hosts.values()) if (pinned.looking && held.length > 0) resolving++;
    return { hosts: this.#hosts.size, resolving };
  }

  take({ drops, refills, recalls }: Supply): void {
    for (const id of drops) {
      this.#leaveChannel(this.#hosts.get(id) as RoutedHost);
      this.#hosts.delete(id);
    }
    for (const refill of refills) {
      const host = this.#hosts.get(refill.host) ?? this.#addHost(refill);
      host.left = refill.left;
      host.delay = refill.delay;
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
      this.#recall(host);
      this.#dispatch(host);
    }
  }

  hear(report: Report): void {
    if (report.kind === "refusing") {
      const advice = "it may want a login, or refuse us";
      return this.#listener.warn(`${report.host} has answered 403 to every row so far: ${advice}`);
    }
    if (report.kind === "blocked") return void this.#outbox.news().blocks.push(report);
    const given = this.#inChannels.get(report.id);
    if (!given) return;
    const { fetch, host } = given;
    if (report.worker >= 0) {
      const outcome = report.kind === "ended" ? report.outcome : undefined;
      this.#listener.request(report.kind === "started" ? "getting" : "done", report.worker, nextUrlOf(fetch), outcome);
      this.#arrive(fetch);
    }
    if (report.kind !== "ended") return;
    this.#inChannels.delete(report.id);
    host.inChannel--;
    report.state.crawlDelay = host.state.crawlDelay;
    host.state = report.state;
    this.#ended(host, fetch, report.worker, report.outcome);
    if (host.held.length > 0) this.#dispatch(host);
  }

  /** Stops asking DNS and sends what news it has. */
  close(): void {
    this.#closed = true;
    this.#dns.close();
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
        if (moved) this.#recall(host);
        this.#dispatch(host);
      },
    });
    const host = new RoutedHost(id, name, state, ruleFor(name, this.#settings.hosts), pinned);
    this.#hosts.set(id, host);
    return host;
  }

  /** Gives the host's held fetches to its channel, as far as they can go now. */
  #dispatch(host: RoutedHost): void {
    if (host.recalled) return void host.held.splice(0).map((fetch) => this.#return(host, fetch, 0));
    const requests: Request[] = [];
    for (let fetch = host.held[0]; fetch; fetch = host.held[0]) {
      let proxy: string | undefined;
      try {
        proxy = this.#proxies.for(nextUrlOf(fetch), host.name);
      } catch (error) {
        return this.#halt(error as Error);
      }
      const address = proxy ? (asAddress(host.name) ?? host.name) : host.pinned.current();
      if (address === undefined) break;
      const moves = typeof address === "string" && (host.route?.address !== address || host.route.proxied !== !!proxy);
      if (moves && host.inChannel > 0) break;
      host.held.shift();
      if (moves) this.#route(host, address, !!proxy);
      const problem = typeof address === "string" ? this.#refusal(host.route as Route, fetch) : address;
      if (problem) this.#settle(host, fetch, -1, { kind: "failed", ...problem }, true);
      else {
        const request = this.requests.make(fetch, host.name, host.rule, proxy);
        requests.push(request);
        this.#inChannels.set(request.id, { fetch, host });
        host.inChannel++;
      }
    }
    if (requests.length === 0) return;
    const { name, state, delay, left } = host;
    const { address, channel } = host.route as Route;
    const cap = host.rule.perIp ?? this.#settings.perIp;
    this.#listener.toChannel(channel, { kind: "work", host: name, address, state, delay, cap, requests, left });
  }

  #refusal({ address, scope }: Route, fetch: Fetch): Problem | undefined {
    return scope && refusal(address, scope, { publicOnly: this.#settings.publicOnly, fromPublic: !!fetch.fromPublic });
  }

  #route(host: RoutedHost, address: string, proxied: boolean): void {
    this.#leaveChannel(host);
    const scope = !proxied || asAddress(address) ? scopeOf(address) : undefined;
    host.route = { address, proxied, scope, channel: channelOf(address, this.#settings.channels) };
    // Admission bounds the hosts on one address, so it must hear of this one before it has a result.
    this.#outbox.changed(host);
  }

  #leaveChannel(host: RoutedHost): void {
    if (host.route) this.#listener.toChannel(host.route.channel, { kind: "drop", host: host.name });
    host.route = undefined;
  }

  #recall({ route, inChannel, name }: RoutedHost): void {
    if (route && inChannel > 0) this.#listener.toChannel(route.channel, { kind: "recall", host: name });
  }

  #ended(host: RoutedHost, fetch: Fetch, worker: number, outcome: Outcome): void {
    const route = host.route as Route;
    if (outcome.kind === "again") {
      if (outcome.reason === "local") this.network.lacking(outcome.message ?? "");
      if (outcome.reason === "handling") fetch.alone = true;
      if (outcome.reason !== "unsent") fetch.resume = true;
      return void host.held.push(fetch);
    }
    if (outcome.status !== undefined) this.network.alive();
    if (outcome.kind === "redirect") {
      fetch.fromPublic ||= route.scope === "public";
      if (outcome.cookies.length > 0) this.requests.cookies.learn(outcome.cookies, nextUrlOf(fetch), host.name);
    }
    const unreached = outcome.kind === "failed" && outcome.unreached;
    if (unreached) this.network.unanswered();
    if (unreached !== "connect" || route.proxied) return this.#settle(host, fetch, worker, outcome, worker >= 0, route);
    host.pinned.leave(route.address).then(
      (untried) => {
        if (this.#closed) return;
        if (!untried) return this.#settle(host, fetch, worker, outcome, true, route);
        host.state.failures = undefined;
        host.held.unshift(fetch);
        this.#dispatch(host);
      },
      (error: Error) => this.#halt(error),
    );
  }

  #settle(
    host: RoutedHost,
    fetch: Fetch,
    worker: number,
    outcome: FinalOutcome | Redirect,
    tried: boolean,
    route?: Route,
  ): void {
    const url = nextUrlOf(fetch);
    const next = decide(fetch, outcome, this.#settings, tried);
    this.#arrive(fetch);
    if ("wait" in next) return this.#goOn(host, fetch, next.wait);
    const details = hasFile(next) ? next.details : this.#detailsOf(fetch, url, worker, next, route);
    host.fetches--;
    this.#outbox.news(host.isLow).results.push(newResult(fetch, host.id, worker, next, details));
    if (host.fetches === 0 || !hasFile(next) || now() - host.toldAt > STATE_EVERY) this.#outbox.changed(host);
  }

  #detailsOf(fetch: Fetch, url: string, worker: number, outcome: FinalOutcome, route: Route | undefined): string {
    const isFtpReply = outcome.kind === "failed" && outcome.error === "ftp_status";
    const details = detailsOf(isFtpReply ? { ...outcome, status: undefined } : outcome, {
      finalUrl: url === fetch.url ? undefined : url,
      ip: worker >= 0 && !route?.proxied ? route?.address : undefined,
      answered: outcome.kind !== "failed" || outcome.status !== undefined,
      attempts: fetch.attempts ?? 0,
      worker: worker < 0 ? undefined : workerName(worker, this.#settings.perIp),
    });
    return JSON.stringify(details);
  }

  /** A hop within the host needs no trip through the frontier, unless robots.txt must allow it there. */
  #goOn(host: RoutedHost, fetch: Fetch, wait: number): void {
    const staysHere = fetch.hop && !this.#settings.robots && hostOf(new URL(fetch.hop)) === host.name;
    if (staysHere) host.held.unshift(fetch);
    else this.#return(host, fetch, wait && now() + wait);
  }

  #return(host: RoutedHost, fetch: Fetch, due: number): void {
    host.fetches--;
    this.#outbox.news().returns.push({ host: host.id, fetch, due });
    this.#outbox.changed(host);
  }

  #arrive(fetch: Fetch): void {
    if (!fetch.away) return;
    fetch.away = false;
    this.#outbox.news().arrivals.push(fetch.home);
  }
}
