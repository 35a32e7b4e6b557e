/** Ends a fetch with a result, or sends it back to wait in the frontier as a hop or a retry. */
import { type Fetch, nextUrlOf } from "../model/fetch.js";
import { type FinalOutcome, hasFile, type Redirect } from "../model/outcome.js";
import { workerName } from "../model/request.js";
import { detailsOf, newResult } from "../model/result.js";
import { hostOf } from "../model/urls.js";
import { now } from "../runtime/clock.js";
import type { Settings } from "../settings/settings.js";
import type { Route, RoutedHost } from "./host.js";
import type { NewsOutbox } from "./outbox.js";
import { decide } from "./retry-policy.js";

/** While all goes well for a host, the frontier hears its state this often. */
const STATE_EVERY = 500;

export class Settler {
  readonly #settings: Settings;
  readonly #outbox: NewsOutbox;

  constructor(settings: Settings, outbox: NewsOutbox) {
    this.#settings = settings;
    this.#outbox = outbox;
  }

  /** `worker` is -1 if none had the request. Unless it was `tried`, the fetch loses no attempt. */
  settle(
    host: RoutedHost,
    fetch: Fetch,
    worker: number,
    outcome: FinalOutcome | Redirect,
    tried: boolean,
    route?: Route,
  ): void {
    const url = nextUrlOf(fetch);
    const next = decide(fetch, outcome, this.#settings, { tried, pace: host.pace(this.#settings), now: now() });
    this.arrived(fetch);
    if ("wait" in next) return this.#goOn(host, fetch, next.wait);
    const details = hasFile(next) ? next.details : this.#detailsWithoutFile(fetch, next, url, worker, route);
    host.fetches--;
    this.#outbox.news(host.isLow).results.push(newResult(fetch, host.id, worker, next, details));
    const isRoutine = hasFile(next) || (next.status === 404 && !next.retryAfter);
    if (host.fetches === 0 || !isRoutine || now() - host.toldAt > STATE_EVERY) this.#outbox.changed(host);
  }

  /** The fetch waits in the frontier until it is `due`, or with 0 for its turn. */
  sendBack(host: RoutedHost, fetch: Fetch, due: number): void {
    host.fetches--;
    this.#outbox.news().returns.push({ host: host.id, fetch, due });
    this.#outbox.changed(host);
  }

  /** A hop waits no longer, so it stops counting towards the limit of the host that it started from. */
  arrived(fetch: Fetch): void {
    if (!fetch.holdsSourceBack) return;
    fetch.holdsSourceBack = false;
    this.#outbox.news().arrivals.push(fetch.sourceHost);
  }

  /** A hop within the host needs no trip through the frontier, unless robots.txt must allow it there. */
  #goOn(host: RoutedHost, fetch: Fetch, wait: number): void {
    const staysHere = fetch.hop && !this.#settings.robots && hostOf(new URL(fetch.hop)) === host.name;
    if (staysHere) host.held.unshift(fetch);
    else this.sendBack(host, fetch, wait && now() + wait);
  }

  /** Those of a result with a file are made on its worker's thread. */
  #detailsWithoutFile(
    fetch: Fetch,
    outcome: FinalOutcome,
    url: string,
    worker: number,
    route: Route | undefined,
  ): string {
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
}
