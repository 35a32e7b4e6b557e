/**
 * The delay that a host earns with `--min-delay`. Each good answer takes a little off, as far as the run needs and the
 * server has room. An error, or answers that get slower, double it. To learn whether the server answers several at once,
 * some requests go in pairs, with a longer gap after them, so that the pace stays the same.
 */
import type { HostState } from "../../model/host.js";
import type { Earned, ServerFacts } from "../../model/pace.js";
import { isUndecided, type ServerRoom } from "./server-room.js";

/** A good answer takes off this share at most, and the delay halves no sooner than in `halving`. */
const SPEEDING = { share: 0.15, halving: 1000, halvingAfterFall: 3000 };

/** Pairs are worth it only with `rows` left. Every n-th request starts one, and n is smaller where success is likely. */
const PAIRS = { rows: 50, every: { good: 2, open: 3, poor: 40 } };

/** The limits of a host's delay: `floor <= needed <= delay`. */
export interface DelayRange {
  delay: number;
  /** What would let it end with the rest of the run. */
  needed: number;
  floor: number;
}

/** Undefined for a host that keeps its delay. One that has begun to earn keeps what it has learned. */
export function rangeOf(delay: number, needed: number, floor: number, { earned }: HostState): DelayRange | undefined {
  const earns = floor < delay && (needed < delay || earned !== undefined);
  return earns ? { delay, needed: Math.min(Math.max(needed, floor), delay), floor } : undefined;
}

export const newEarned = ({ delay }: DelayRange): Earned => ({ delay, bound: 0, hasFallen: false });

/** About how long a host takes to come down from this delay. */
export const timeToEarn = (delay: number): number => delay / SPEEDING.share;

const allowsPairs = ({ meanTime }: ServerFacts, floor: number, rows: number): boolean =>
  rows >= PAIRS.rows && meanTime > 2 * floor;

/** The least delay that a host may yet earn: its server's bound counts only once pairs can no longer lift it. */
export function bestDelay({ earned, server }: HostState, floor: number, rows: number): number {
  const mayBeLifted = server && isUndecided(server) && allowsPairs(server, floor, rows);
  return mayBeLifted ? floor : Math.max(floor, earned?.bound ?? 0);
}

export function keepWithin(earned: Earned, { delay, needed, floor }: DelayRange): void {
  earned.delay = Math.min(Math.max(earned.delay, needed, earned.bound), delay);
  if (earned.nextGap !== undefined) earned.nextGap = Math.min(Math.max(earned.nextGap, floor), 2 * delay);
}

export function speedUp(earned: Earned): void {
  const halving = earned.hasFallen ? SPEEDING.halvingAfterFall : SPEEDING.halving;
  earned.delay *= Math.max(1 - SPEEDING.share, 0.5 ** (Math.max(earned.delay, 1) / halving));
}

export function fall(earned: Earned): void {
  earned.delay = 2 * Math.max(earned.delay, 1);
  earned.hasFallen = true;
  earned.nextGap = undefined;
}

/** Sets the gap after the request that starts now, which is the host's `number`-th, with `rows` more to come. */
export function planGap(earned: Earned, range: DelayRange, room: ServerRoom, number: number, rows: number): void {
  const wouldHelp = !room.isParallel && earned.bound > range.needed;
  const canOverlap = room.isKnown && allowsPairs(room.facts, range.floor, rows);
  const every = PAIRS.every[room.prospect];
  const isSecond = earned.nextGap !== undefined && earned.nextGap < earned.delay;
  if (isSecond) earned.nextGap = 2 * earned.delay - range.floor;
  else earned.nextGap = wouldHelp && canOverlap && number % every === 0 ? range.floor : undefined;
}
