/** The producer's news for the frontier, sent in batches. */

import type { News } from "../admission/messages.js";
import { Alarm, now } from "../runtime/clock.js";
import type { RoutedHost } from "./host.js";

/** Each batch costs the frontier some statements for each host in it, so batches are far apart unless a host runs low. */
const EVERY = { pressing: 3, relaxed: 50 };

const noNews = (): News => ({ states: [], results: [], returns: [], arrivals: [], blocks: [] });

export class NewsOutbox {
  readonly #send: (news: News) => void;
  readonly #changed = new Set<RoutedHost>();
  #news = noNews();
  #sentAt = 0;
  readonly #alarm = new Alarm(() => this.flush());
  #pending = false;

  constructor(send: (news: News) => void) {
    this.#send = send;
  }

  /** The batch to add to. */
  news(pressing = true): News {
    this.#pending = true;
    this.#alarm.set(this.#sentAt + (pressing ? EVERY.pressing : EVERY.relaxed));
    return this.#news;
  }

  /** The host's state goes with the next batch. */
  changed(host: RoutedHost): void {
    host.toldAt = now();
    this.#changed.add(host);
    this.news(false);
  }

  flush(): void {
    if (!this.#pending) return;
    const news = this.#news;
    this.#alarm.clear();
    this.#pending = false;
    this.#news = noNews();
    this.#sentAt = now();
    news.states = [...this.#changed].map(({ id, state, pinned }) => [id, { ...state, pin: pinned.pin }]);
    this.#changed.clear();
    this.#send(news);
  }
}
