/**
 * Takes jobs from the frontier, finds each host's address, and gives them to that address's channel. What comes back
 * goes to the frontier: as a conclusion, or to wait there as a hop or a retry.
 *
 * A host is in one channel at a time. It moves only once that channel has ended all its tasks.
 */
import type { ChannelCommand, Report } from "../channel/link.js";
import { type Delivery, type Fetch, type News, nextUrlOf, type Supply } from "../frontier/messages.js";
import type { Outcome, Request, RequeueReason } from "../pool/messages.js";
import { now } from "../runtime/clock.js";
import { ruleFor } from "../settings/hosts.js";
import type { Settings } from "../settings/settings.js";
import { asAddress, refusal, scopeOf } from "./addresses.js";
import { Dns } from "./dns/dns.js";
import { PinnedAddress } from "./dns/pinned-address.js";
import type { Place, Visit } from "./host.js";
import { NetworkCheck } from "./network-check.js";
import { Outbox } from "./outbox.js";
import { Proxies } from "./proxies.js";
import { Tasks } from "./requests.js";
import { decide } from "./retry-policy.js";
import { channelOf } from "./route.js";

export interface Surroundings {
  toChannel(channel: number, command: ChannelCommand): void;
  toFrontier(news: News): void;
  /** A request starts, or has ended. */
  request(event: "getting" | "done", worker: number, url: string, outcome?: Outcome): void;
  warn(text: string): void;
  halt(error: Error): void;
}

/** While all goes well for a host, the frontier hears its state this often. */
const STANDING_EVERY = 500;

export class Producer {
  readonly tasks: Tasks;
  readonly network: NetworkCheck;
  readonly #settings: Settings;
  readonly #around: Surroundings;
  readonly #proxies = new Proxies(process.env);
  readonly #dns: Dns;
  readonly #outbox: Outbox;
  readonly #visits = new Map<number, Visit>();
  readonly #given = new Map<number, { job: Fetch; visit: Visit }>();
  #closed = false;

  constructor(settings: Settings, around: Surroundings) {
    this.#settings = settings;
    this.#around = around;
    this.tasks = new Tasks(settings, around.warn);
    this.#dns = new Dns(settings);
    this.#outbox = new Outbox(around.toFrontier);
    this.network = new NetworkCheck(this.#dns, (error) => this.#halt(error));
  }

  /** How many hosts it has, and how many of them wait for DNS. */
  census(): { hosts: number; resolving: number } {
    let resolving = 0;
    for (const { location, held } of this.#visits.values()) if (location.looking && held.length > 0) resolving++;
    return { hosts: this.#visits.size, resolving };
  }

  take({ drops, deliveries, recalls }: Supply): void {
    for (const id of drops) {
      this.#unplace(this.#visits.get(id) as Visit);
      this.#visits.delete(id);
    }
    for (const delivery of deliveries) {
      const visit = this.#visits.get(delivery.host) ?? this.#open(delivery);
      Object.assign(visit, { left: delivery.left, crawlDelay: delivery.crawlDelay, recalled: false });
      visit.jobs += delivery.jobs.length;
      visit.stock = visit.jobs;
      visit.held.push(...delivery.jobs);
      this.#pump(visit);
    }
    for (const id of recalls) {
      const visit = this.#visits.get(id) as Visit;
      visit.recalled = true;
      this.#recall(visit);
      this.#pump(visit);
    }
  }

  hear(report: Report): void {
    if (report.kind === "refusing") {
      return this.#around.warn(
        `${report.host} has answered 403 to every row so far: it may want a login, or refuse us`,
      );
    }
    if (report.kind === "blocked") return void this.#outbox.news().blocks.push(report);
    const { job, visit } = this.#given.get(report.id) ?? {};
    if (!job || !visit) return;
    const outcome = report.kind === "ended" ? report.outcome : undefined;
    if (report.worker >= 0) {
      this.#around.request(report.kind === "started" ? "getting" : "done", report.worker, nextUrlOf(job), outcome);
      this.#arrive(job);
    }
    if (report.kind !== "ended") return;
    this.#given.delete(job.id);
    visit.given--;
    visit.state = report.state;
    this.#ended(visit, job, report.worker, report.outcome);
    if (visit.held.length > 0) this.#pump(visit);
  }

  /** Stops asking DNS and sends what news it has. Reports that still come are passed on by the next `close`. */
  close(): void {
    this.#closed = true;
    this.#dns.close();
    this.#outbox.flush();
  }

  #halt(error: Error): void {
    if (!this.#closed) this.#around.halt(error);
  }

  #open({ host: id, opening }: Delivery): Visit {
    const { name, state, pin } = opening as NonNullable<Delivery["opening"]>;
    const location = new PinnedAddress(name, pin, this.#dns, {
      halt: (error) => this.#halt(error),
      located: (moved) => {
        if (this.#closed || this.#visits.get(id) !== visit) return;
        if (moved) this.#recall(visit);
        this.#pump(visit);
      },
    });
    const rule = ruleFor(name, this.#settings.hosts);
    const counts = { crawlDelay: 0, left: 0, jobs: 0, stock: 0, given: 0, toldAt: 0 };
    const visit: Visit = { id, name, rule, location, state, held: [], place: undefined, recalled: false, ...counts };
    this.#visits.set(id, visit);
    return visit;
  }

  /** Gives the host's held jobs to its channel, as far as they can go now. */
  #pump(visit: Visit): void {
    if (visit.recalled) return void visit.held.splice(0).map((job) => this.#return(visit, job, 0));
    const tasks: Request[] = [];
    for (let job = visit.held[0]; job; job = visit.held[0]) {
      let proxy: string | undefined;
      try {
        proxy = this.#proxies.for(nextUrlOf(job), visit.name);
      } catch (error) {
        return this.#halt(error as Error);
      }
      const address = proxy ? (asAddress(visit.name) ?? visit.name) : visit.location.current();
      if (address === undefined) break;
      const isElsewhere = visit.place?.address !== address || visit.place.proxied !== !!proxy;
      if (typeof address === "string" && isElsewhere && visit.given > 0) break;
      visit.held.shift();
      if (typeof address === "string" && isElsewhere) this.#place(visit, address, !!proxy);
      const problem = typeof address === "string" ? this.#refusal(visit.place as Place, job) : address;
      if (problem) this.#settle(visit, job, -1, { kind: "failed", ...problem }, true);
      else {
        tasks.push(this.tasks.make(job, visit.name, visit.rule, proxy));
        this.#given.set(job.id, { job, visit });
        visit.given++;
      }
    }
    if (tasks.length === 0) return;
    const { name: host, state, rule, left, crawlDelay } = visit;
    const { address, channel } = visit.place as Place;
    const delay = Math.max(rule.delay ?? this.#settings.delay, crawlDelay);
    const cap = rule.perIp ?? this.#settings.perIp;
    this.#around.toChannel(channel, { kind: "work", host, address, state, delay, cap, tasks, left });
  }

  #refusal({ address, scope }: Place, job: Fetch): ReturnType<typeof refusal> {
    return scope && refusal(address, scope, { publicOnly: this.#settings.publicOnly, fromPublic: !!job.fromPublic });
  }

  #place(visit: Visit, address: string, proxied: boolean): void {
    this.#unplace(visit);
    const scope = !proxied || asAddress(address) ? scopeOf(address) : undefined;
    visit.place = { address, proxied, scope, channel: channelOf(address, this.#settings.channels) };
    // The frontier bounds the hosts on one address, so it must hear of this one before it has a result.
    this.#outbox.changed(visit);
  }

  #unplace(visit: Visit): void {
    if (visit.place) this.#around.toChannel(visit.place.channel, { kind: "drop", host: visit.name });
    visit.place = undefined;
  }

  #recall({ place, given, name }: Visit): void {
    if (place && given > 0) this.#around.toChannel(place.channel, { kind: "recall", host: name });
  }

  #ended(visit: Visit, job: Fetch, worker: number, outcome: Outcome): void {
    const place = visit.place as Place;
    if (outcome.kind === "again") return this.#reason(visit, job, outcome.reason, outcome.message);
    if (outcome.status !== undefined) this.network.alive();
    if (outcome.kind === "redirect") {
      job.fromPublic ||= place.scope === "public";
      if (outcome.cookies.length > 0) this.tasks.cookies.learn(outcome.cookies, nextUrlOf(job), visit.name);
    }
    const unreached = outcome.kind === "failed" && outcome.unreached;
    if (unreached) this.network.unanswered();
    if (unreached !== "connect" || place.proxied) return this.#settle(visit, job, worker, outcome, worker >= 0, place);
    visit.location.leave(place.address).then(
      (untried) => {
        if (this.#closed) return;
        if (!untried) return this.#settle(visit, job, worker, outcome, true, place);
        visit.state.failures = undefined;
        visit.held.unshift(job);
        this.#pump(visit);
      },
      (error: Error) => this.#halt(error),
    );
  }

  #reason(visit: Visit, job: Fetch, reason: RequeueReason, message = ""): void {
    if (reason === "local") this.network.lacking(message);
    if (reason === "handling") job.alone = true;
    if (reason !== "unsent") job.resume = true;
    visit.held.push(job);
  }

  #settle(
    visit: Visit,
    job: Fetch,
    worker: number,
    outcome: Exclude<Outcome, { kind: "again" }>,
    tried: boolean,
    place?: Place,
  ): void {
    const url = nextUrlOf(job);
    const fate = decide(job, outcome, this.#settings, tried);
    this.#arrive(job);
    if ("wait" in fate) return this.#return(visit, job, fate.wait && now() + fate.wait);
    const { id, home, ticket, attempts = 0 } = job;
    const ip = worker >= 0 && !place?.proxied ? place?.address : undefined;
    const conclusion = { id, home, ticket, host: visit.id, attempts, worker, ip, outcome: fate };
    // A host has enough to go on with while half of what it was last given is here.
    const isLow = --visit.jobs <= (visit.left > 0 ? visit.stock / 2 : 0);
    this.#outbox.news(isLow).conclusions.push(url === job.url ? conclusion : { ...conclusion, finalUrl: url });
    if (visit.jobs === 0 || fate.kind !== "file" || now() - visit.toldAt > STANDING_EVERY) this.#outbox.changed(visit);
  }

  #return(visit: Visit, job: Fetch, due: number): void {
    visit.jobs--;
    this.#outbox.news().returns.push({ host: visit.id, job, due });
    this.#outbox.changed(visit);
  }

  #arrive(job: Fetch): void {
    if (!job.away) return;
    job.away = false;
    this.#outbox.news().arrivals.push(job.home);
  }
}
