/** `--min-delay`: tells a host's controllers of its requests and answers. Like a channel, it has no clock and no I/O. */
import { hasFile, type TimedOutcome } from "../../model/outcome.js";
import type { Host } from "../address.js";
import { isTrouble } from "../host-rules.js";
import { type DelayRange, fall, keepWithin, newEarned, planGap, speedUp } from "./earned-delay.js";
import { OwnNetwork } from "./own-network.js";
import { ServerRoom } from "./server-room.js";

/** A machine's channels share one. */
export class Pacer {
  readonly #network = new OwnNetwork();

  /** Without a range, the host keeps its delay. */
  setRange(host: Host, range: DelayRange | undefined): void {
    const { state, address } = host;
    host.range = range;
    if (!range) return void delete state.earned;
    state.earned ??= newEarned(range);
    address.room ??= new ServerRoom(state.server);
    state.server = address.room.facts;
    keepWithin(state.earned, range);
  }

  started({ state, range, address, rows }: Host): void {
    if (range && state.earned && address.room) planGap(state.earned, range, address.room, state.requests, rows);
  }

  /** `fresh`: the request began after the host's last setback. */
  ended(host: Host, writtenAt: number, outcome: TimedOutcome, fresh: boolean): void {
    const { state, range, address } = host;
    const [{ earned }, { room, name }] = [state, address];
    if (!range || !earned || !room) return;
    if (outcome.kind === "failed" && isTrouble(outcome)) {
      if (!fresh) return;
      fall(earned);
      host.generation++;
    } else if (outcome.timing && writtenAt > 0) {
      const isGood = hasFile(outcome) || outcome.kind === "unchanged" || outcome.kind === "redirect";
      const isOurFault = room.isSlowerThanUsual(outcome.timing) && this.#network.isCongestedFor(name);
      if (isOurFault) room.excuse();
      const becameSlower = !isOurFault && room.hear(writtenAt, outcome.timing, isGood);
      if (room.isKnown) this.#network.note(name, isOurFault || room.seemsSlower);
      if (becameSlower) fall(earned);
      else if (isGood && room.isWell) speedUp(earned);
      earned.bound = room.leastGap * address.hosts.size;
    }
    keepWithin(earned, range);
  }
}
