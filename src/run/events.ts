/** What a run tells its observers. They listen from outside, and cannot break a download. */
import { messageOf } from "../model/errors.js";
import type { Outcome } from "../model/outcome.js";
import { workerName } from "../model/request.js";
import { masked } from "../model/urls.js";

export interface RequestEvent {
  /** Such as `2-0`. */
  worker: string;
  /** With any password masked. */
  url: string;
}

export interface RunEvents {
  /** A request starts. */
  getting: RequestEvent;
  /** A request has ended. `outcome` is an HTTP status, an error code or `again`. */
  done: RequestEvent & { outcome: string };
  /** Something worth knowing, such as what was detected of a list. */
  note: string;
  warning: string;
}

export class Observers {
  readonly #listeners: { [Name in keyof RunEvents]: Set<(event: RunEvents[Name]) => void> } = {
    getting: new Set(),
    done: new Set(),
    note: new Set(),
    warning: new Set(),
  };

  on<Name extends keyof RunEvents>(name: Name, listener: (event: RunEvents[Name]) => void): void {
    this.#listeners[name].add(listener);
  }

  /** `worker` is `c·K + k`. A request that ends without an outcome will be made again. */
  request(event: "getting" | "done", worker: number, perIp: number, url: string, outcome?: Outcome): void {
    if (this.#listeners[event].size === 0) return;
    const request = { worker: workerName(worker, perIp), url: masked(url) };
    if (event === "getting") return this.tell(event, request);
    const failure = outcome?.kind === "failed" && outcome.error !== "http_status" ? outcome.error : undefined;
    const word = !outcome || outcome.kind === "again" ? "again" : (failure ?? outcome.status ?? "ok");
    this.tell(event, { ...request, outcome: String(word) });
  }

  tell<Name extends keyof RunEvents>(name: Name, event: RunEvents[Name]): void {
    for (const listener of this.#listeners[name]) {
      try {
        listener(event);
      } catch (error) {
        this.#listeners[name].delete(listener);
        this.tell("warning", `a listener for "${name}" threw, and was removed: ${messageOf(error)}`);
      }
    }
  }
}
