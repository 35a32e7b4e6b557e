/** `--min-delay`: when the run could end at the soonest, and so how fast each host must go not to hold it up. */
import { bestDelay, timeToEarn } from "../channel/pace/earned-delay.js";
import { askedGap, type HostState } from "../model/host.js";

/** A host aims at this share of the time that is left. So the slowest one keeps trying for more, and the others have slack. */
const AIM = 0.7;

export interface HostLoad {
  state: HostState;
  delay: number;
  floor: number;
}

/** The time that a host's rows need if it earns all that it may still earn. */
export function bestTime({ state, delay, floor }: HostLoad, rows: number): number {
  if (state.givenUp || state.pin?.problem) return 0;
  const current = state.earned?.delay ?? delay;
  const best = Math.max(Math.min(bestDelay(state, floor, rows), delay), askedGap(state));
  return Math.min(rows * Math.max(best, current), rows * best + timeToEarn(Math.max(current - best, 0)));
}

export class FinishLine {
  #at = 0;

  /** Starts from a new estimate of the time that is left. */
  reset(timeLeft: number, now: number): void {
    this.#at = now + timeLeft;
  }

  /** The delay with which this host would end in time. */
  neededBy(host: HostLoad, rows: number, now: number): number {
    this.#at = Math.max(this.#at, now + bestTime(host, rows));
    const timeLeft = this.#at - now;
    const holdsUp = host.state.earned !== undefined || rows * host.delay > timeLeft;
    return holdsUp ? (AIM * timeLeft) / Math.max(rows, 1) : host.delay;
  }
}
