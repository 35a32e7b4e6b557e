/** Which of a host's addresses is pinned, and when that changes. */

import type { Problem } from "../../model/errors.js";
import type { Pin } from "../../model/host.js";
import { now } from "../../runtime/clock.js";
import type { Answer, Dns } from "./dns.js";

/** The least time that an answer holds. It doubles with each move, since a move waits for the host's requests to end. */
const TTL = { least: 1000, mostRaised: 600_000, notFound: 600_000, failed: 60_000 };

export interface PinListener {
  /** A look-up has ended. `moved` says that the pinned address is another. */
  located(moved: boolean): void;
  halt(error: Error): void;
}

export class PinnedAddress {
  pin: Pin | undefined;
  looking = false;
  readonly #name: string;
  readonly #dns: Dns;
  readonly #listener: PinListener;
  /** Requests may go to the pinned address, even while it is looked up again. */
  #usable: boolean;
  #leastTtl = TTL.least;
  #unreachable: Set<string> | undefined;
  #askedForIPv6: Promise<void> | undefined;

  constructor(name: string, pin: Pin | undefined, dns: Dns, listener: PinListener) {
    this.#name = name;
    this.#dns = dns;
    this.#listener = listener;
    this.pin = pin;
    this.#usable = pin !== undefined && pin.expires > now();
  }

  /** The pinned address, or why there is none; undefined until the listener is told. */
  current(): string | Problem | undefined {
    if (!this.looking && (this.pin?.expires ?? 0) <= now()) {
      const known = this.#dns.known(this.#name);
      if (known) this.#take(known);
      else {
        this.#usable &&= !this.pin?.problem;
        this.#look(this.#dns.resolve(this.#name, this.#usable ? 0 : undefined).then((answer) => this.#take(answer)));
      }
    }
    return this.#usable ? (this.pin?.problem ?? this.pin?.addresses[0]) : undefined;
  }

  /** Moves on from an address that does not connect. Settles to whether the next one has yet to be tried. */
  async leave(address: string): Promise<boolean> {
    this.#unreachable ??= new Set();
    const unreachable = this.#unreachable.add(address);
    const untried = (): string | undefined => this.pin?.addresses.find((other) => !unreachable.has(other));
    if (!untried() && !address.includes(":")) {
      this.#askedForIPv6 ??= this.#addIPv6();
      await this.#askedForIPv6;
    }
    const { pin } = this;
    if (pin?.addresses[0] === address && pin.addresses.length > 1) {
      const others = pin.addresses.slice(1);
      pin.addresses = [...new Set([untried() ?? (others[0] as string), ...others, address])];
      this.#listener.located(true);
    }
    return pin?.addresses[0] !== undefined && !unreachable.has(pin.addresses[0]);
  }

  async #addIPv6(): Promise<void> {
    const more = await this.#dns.resolveIPv6(this.#name);
    if (this.pin && !this.pin.problem) this.pin.addresses = [...new Set([...this.pin.addresses, ...more])];
  }

  #look(work: Promise<void>): void {
    const before = this.#usable ? this.pin?.addresses[0] : undefined;
    this.looking = true;
    work
      .then(() => {
        const moved = before !== undefined && before !== this.pin?.addresses[0];
        if (moved) this.#leastTtl = Math.min(this.#leastTtl * 2, TTL.mostRaised);
        this.looking = false;
        this.#listener.located(moved);
      })
      .catch((error: Error) => this.#listener.halt(error));
  }

  #take(answer: Answer): void {
    const [pinned] = this.pin?.addresses ?? [];
    this.#usable = true;
    if (!("error" in answer)) {
      // An answer has IPv6 addresses only where there are no others, so it cannot drop one that the host moved to.
      const stays = pinned && (answer.addresses.includes(pinned) || (this.#askedForIPv6 && pinned.includes(":")));
      const addresses = stays ? [...new Set([pinned, ...answer.addresses])] : answer.addresses;
      this.pin = { addresses, expires: now() + Math.max(answer.ttl, this.#leastTtl) };
    } else if (this.pin && pinned && answer.error === "dns_failed") {
      this.pin = { addresses: this.pin.addresses, expires: now() + TTL.failed };
    } else {
      const ttl = answer.error === "dns_failed" ? TTL.failed : TTL.notFound;
      this.pin = { addresses: [], expires: now() + ttl, problem: answer };
    }
  }
}
