/** Tells a fault of this machine or its network, which halts the run, from the faults of servers. */

import { HaltError } from "../model/errors.js";
import { now } from "../runtime/clock.js";
import type { Dns } from "./dns/dns.js";

/** How long nothing may work before the run halts. */
const PATIENCE = 10_000;

export class NetworkCheck {
  readonly #dns: Dns;
  readonly #halt: (error: Error) => void;
  #aliveAt = now();
  #lackingSince = 0;

  constructor(dns: Dns, halt: (error: Error) => void) {
    this.#dns = dns;
    this.#halt = halt;
  }

  /** Some server has sent something. */
  alive(): void {
    this.#aliveAt = now();
    this.#lackingSince = 0;
  }

  /** A request could not be made, for want of a route, a proxy or a descriptor. */
  lacking(cause: string): void {
    this.#lackingSince ||= now();
    if (now() - this.#lackingSince > PATIENCE)
      this.#halt(new HaltError(`${cause}: fix that, then run the same command again`));
  }

  /** A server did not answer. */
  unanswered(): void {
    if (now() - this.#aliveAt > PATIENCE) this.#dns.checkNetwork().catch(this.#halt);
  }
}
