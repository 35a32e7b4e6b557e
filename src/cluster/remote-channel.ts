/** A channel on another machine, as `get` sees it. Only the owner of the latest lease is heard. */
import type { ChannelCommand, Report } from "../channel/link.js";
import { now } from "../runtime/clock.js";
import type { Leased } from "./messages.js";
import { Outstanding } from "./outstanding.js";
import { packCommands, type SentCommand } from "./wire.js";

export class RemoteChannel {
  readonly #index: number;
  readonly #ipDelay: number;
  readonly #report: (report: Report) => void;
  readonly #outstanding = new Outstanding();
  #owner: { joiner: string; lease: number } | undefined;
  /** The latest moment at which an earlier owner can have written a request; 0 if there was none. */
  #lastWriting = 0;
  /** The same for the joiners of an earlier run, which may have had hosts that have yet to come here. */
  #earlierRunUntil = 0;
  /** Undefined until the owner has been given what is open. */
  #unsent: ChannelCommand[] | undefined;

  constructor(index: number, ipDelay: number, report: (report: Report) => void) {
    this.#index = index;
    this.#ipDelay = ipDelay;
    this.#report = report;
  }

  get joiner(): string | undefined {
    return this.#owner?.joiner;
  }

  send(given: ChannelCommand): void {
    const wasInUse =
      given.kind === "work" && given.state.writtenAt > 0 && given.state.writtenAt < this.#earlierRunUntil;
    const command = wasInUse ? { ...given, state: { ...given.state, writtenAt: this.#earlierRunUntil } } : given;
    this.#outstanding.note(command);
    this.#unsent?.push(command);
  }

  /** A session begins. The leases of the last one are void, but can be acted on `until` then. */
  reset(until: number, ofEarlierRun: boolean): void {
    this.#dismiss(until);
    this.#owner = undefined;
    if (ofEarlierRun) this.#earlierRunUntil = until;
  }

  /** BullMQ gives a lease only once the one before has ended. */
  hear(joiner: string, lease: number, reports: Report[]): void {
    if (lease > (this.#owner?.lease ?? 0)) {
      if (this.#owner) this.#dismiss(now());
      this.#owner = { joiner, lease };
    }
    if (lease !== this.#owner?.lease) return;
    for (const report of reports) if (this.#outstanding.settle(report)) this.#report(report);
  }

  /** What there is to send to its owner now. */
  collect(): Leased<SentCommand[]> | undefined {
    if (!this.#owner || (!this.#unsent && this.#lastWriting > 0 && now() < this.#lastWriting + this.#ipDelay))
      return undefined;
    const commands = this.#unsent ?? this.#outstanding.replay(this.#lastWriting);
    this.#unsent = [];
    return commands.length > 0 ? [this.#index, this.#owner.lease, packCommands(commands)] : undefined;
  }

  #dismiss(until: number): void {
    this.#lastWriting = Math.max(this.#lastWriting, until);
    this.#unsent = undefined;
    for (const report of this.#outstanding.interrupt()) this.#report(report);
  }
}
