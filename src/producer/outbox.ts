/** The producer's news for the frontier, sent in batches. */
import { now } from "../clock.js";
import type { News } from "../frontier/messages.js";
import type { Visit } from "./visit.js";

/** News goes at once after a quiet time, and otherwise this often: each batch costs the frontier a few statements. */
const EVERY = 4;

const noNews = (): News => ({ at: 0, hosts: [], conclusions: [], returns: [], arrivals: [], blocks: [] });

export class Outbox {
  readonly #send: (news: News) => void;
  readonly #changed = new Set<Visit>();
  #news = noNews();
  #sentAt = 0;
  #cancel: (() => void) | undefined;

  constructor(send: (news: News) => void) {
    this.#send = send;
  }

  /** The batch to add to. It is sent soon. */
  get news(): News {
    if (!this.#cancel) {
      const wait = this.#sentAt + EVERY - now();
      const timer = wait > 0 ? setTimeout(() => this.flush(), wait) : undefined;
      const immediate = timer ? undefined : setImmediate(() => this.flush());
      this.#cancel = () => (timer ? clearTimeout(timer) : clearImmediate(immediate));
    }
    return this.#news;
  }

  /** The host's standing and pin go with the next batch. */
  changed(visit: Visit): void {
    visit.toldAt = now();
    if (this.news) this.#changed.add(visit);
  }

  flush(): void {
    if (!this.#cancel) return;
    const news = this.#news;
    this.#cancel();
    this.#cancel = undefined;
    this.#news = noNews();
    this.#sentAt = now();
    news.at = Date.now();
    news.hosts = [...this.#changed].map(({ id, standing, location }) => ({ host: id, standing, pin: location.pin }));
    this.#changed.clear();
    this.#send(news);
  }
}
