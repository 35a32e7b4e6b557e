/**
 * How much room the server at one address has, judged by how long its answers take. Three things are learned: its time for
 * an answer, whether it answers several at once without slowing, and whether it has become slower than it was.
 */
import type { RoundTrip, ServerFacts, Timing } from "../../model/pace.js";

/** The gap for a server that does one thing at a time, in its answers' times: a quarter of its time, with a margin. */
const ONE_AT_A_TIME = 4.5;

/** The weight of one answer in the running means. What is usual changes slowly. */
const WEIGHT = { mean: 1 / 8, recent: 1 / 4, usual: 1 / 64 };

/** Differences among times far below this are the network's and the clock's. */
const NOISE = 10;

/** An answer tells nothing of the server if our own delay is more than `least` and this share of its mean time. */
const OWN_DELAY = { least: 3, share: 0.25 };

/**
 * A cumulative sum test. Each answer adds by how many standard deviations it was slower than usual, up to `most`, less the
 * `allowance`. So one slow answer means nothing, and five very slow ones or twenty rather slow ones reach `alarm`.
 */
const SLOWING = { after: 4, leastDeviation: 0.25, most: 3.5, allowance: 1.5, alarm: 10 };

/** A server is well again within this logarithm of its usual time. After `longest`, its new time counts as usual. */
const UNWELL = { within: 0.4, longest: 120_000 };

/**
 * A sequential probability ratio test. Where the server has room, the second request of a pair is no slower than a typical
 * single one at least half of the time. Where it has to wait, that is rare. A queue of other visitors can hide the wait, so
 * the second must also keep up with the first.
 */
const PARALLEL = {
  noSlower: Math.log(0.55 / 0.12),
  slower: Math.log(0.45 / 0.88),
  proven: 6,
  doubted: 2,
  unlikely: -6,
  most: 8,
};

/** The typical time is the median of so many answers that had no other before them at the server. */
const SINGLES = { most: 15, enough: 7 };

/** A time up to this is no slower than another. */
const ALIKE = { times: 1.05, plus: 1 };

/**
 * A server that our pace made slower gets this many times the gap, which then halves in `halfLife`. If it stays slow for
 * longer than `recovery` after the pace has fallen, the cause was another.
 */
const OVERLOAD = { times: 3, halfLife: 120_000, recovery: 5000 };

/** A longer gap is a pause, and says nothing of the pace. */
const LONGEST_GAP = 2000;

interface Answer {
  sentAt: number;
  /** The server's time, without the network's. */
  time: number;
  /** It is of no use for comparing: our own delay blurs it, or it is no good answer. */
  isOdd: boolean;
  wasPaired?: true;
}

const endOf = ({ sentAt, time }: Answer): number => sentAt + time;
const scaled = (time: number): number => Math.log(time + NOISE);

const newFacts = (): ServerFacts => ({
  answers: 0,
  meanTime: 0,
  meanGap: 0,
  usual: { mean: 0, variance: 0 },
  recent: 0,
  slowing: 0,
  unwellFor: 0,
  parallel: [0, 0],
  overloadGap: 0,
});

/** It is well, and has not shown yet whether it answers several at once. */
export function isUndecided({ parallel, unwellFor }: ServerFacts): boolean {
  const evidence = Math.min(...parallel);
  return evidence > PARALLEL.unlikely && evidence < PARALLEL.proven && unwellFor <= 0;
}

export class ServerRoom {
  readonly facts: ServerFacts;
  #last: Answer | undefined;
  #singles: number[] = [];

  constructor(facts = newFacts()) {
    this.facts = facts;
  }

  /** It has given enough answers to tell what is usual. */
  get isKnown(): boolean {
    return this.facts.answers >= SLOWING.after;
  }

  get isWell(): boolean {
    return this.facts.unwellFor <= 0;
  }

  /** It may be getting slower, or is so. */
  get seemsSlower(): boolean {
    return !this.isWell || this.facts.slowing > SLOWING.most;
  }

  get isParallel(): boolean {
    return Math.min(...this.facts.parallel) >= PARALLEL.proven;
  }

  /** How likely it seems that it answers several at once. */
  get prospect(): "good" | "open" | "poor" {
    const evidence = Math.min(...this.facts.parallel);
    if (evidence > 0 && this.#singles.length >= SINGLES.enough) return "good";
    return evidence <= PARALLEL.unlikely ? "poor" : "open";
  }

  /** The least gap between two requests, to all of its hosts together. */
  get leastGap(): number {
    const { meanTime, overloadGap } = this.facts;
    return Math.min(this.isParallel && this.isWell ? overloadGap : Infinity, ONE_AT_A_TIME * meanTime);
  }

  isSlowerThanUsual({ took }: Timing): boolean {
    const { usual, roundTrip = 0 } = this.facts;
    return this.isKnown && scaled(Math.max(took - roundTrip, 0)) > usual.mean + UNWELL.within;
  }

  /** Its last answers were slow because of our own network. */
  excuse(): void {
    const { facts } = this;
    facts.meanTime = Math.min(facts.meanTime, Math.exp(facts.usual.mean + facts.usual.variance / 2) - NOISE);
    facts.slowing = 0;
  }

  /** Returns whether this answer has shown that the server is slower than it was. Any answer takes the server's time. */
  hear(sentAt: number, { took, ownDelay, roundTrip }: Timing, isGood: boolean): boolean {
    const { facts } = this;
    if (roundTrip) this.#learnRoundTrip(roundTrip);
    const isBlurred = ownDelay > Math.max(OWN_DELAY.least, facts.meanTime * OWN_DELAY.share);
    const time = Math.max(took - (facts.roundTrip ?? 0) - (isBlurred ? ownDelay : 0), 0);
    facts.meanTime += (time - facts.meanTime) * (facts.meanTime > 0 ? WEIGHT.mean : 1);
    const [last, answer] = [this.#last, { sentAt, time, isOdd: isBlurred || !isGood }];
    this.#last = answer;
    this.#pass(Math.abs(sentAt - (last ?? answer).sentAt));
    if (answer.isOdd) return false;
    if (last && !last.isOdd && !this.isParallel) this.#judgePair(last, answer);
    return this.#judgeHealth(scaled(time));
  }

  /** A busy thread measures too little, and a full link too much. */
  #learnRoundTrip([least, most]: RoundTrip): void {
    const { facts } = this;
    facts.mostRoundTrip = Math.min(facts.mostRoundTrip ?? Infinity, most);
    facts.roundTrip = Math.min(Math.max(facts.roundTrip ?? 0, least), facts.mostRoundTrip);
  }

  #pass(gap: number): void {
    const { facts } = this;
    const elapsed = Math.min(gap, LONGEST_GAP);
    facts.meanGap += (elapsed - facts.meanGap) * WEIGHT.mean;
    facts.overloadGap /= 2 ** (elapsed / OVERLOAD.halfLife);
    if (this.isWell) return;
    facts.unwellFor -= gap;
    if (facts.unwellFor < UNWELL.longest - OVERLOAD.recovery) facts.overloadGap = 0;
    if (this.isWell) facts.answers = 0;
  }

  /** Two answers are a pair if they were at the server together for long enough. */
  #judgePair(last: Answer, answer: Answer): void {
    const [first, second] = last.sentAt < answer.sentAt ? [last, answer] : [answer, last];
    const singles = this.#singles;
    if (endOf(first) - second.sentAt < Math.max(this.facts.meanTime, NOISE) / 2) {
      // The first of a pair that ended before the second began is no sample, since only quick ones do that.
      const wasSingle = !last.wasPaired && answer.sentAt - last.sentAt > 2 * this.facts.meanTime;
      if (wasSingle) this.#singles = [...singles.slice(1 - SINGLES.most), last.time];
      return;
    }
    answer.wasPaired = true;
    if (last.wasPaired || singles.length === 0) return;
    const typical = singles.toSorted((a, b) => a - b)[singles.length >> 1] as number;
    const { parallel } = this.facts;
    for (const [index, time] of [typical, first.time].entries()) {
      const evidence = second.time > time * ALIKE.times + ALIKE.plus ? PARALLEL.slower : PARALLEL.noSlower;
      parallel[index] = Math.min(Math.max((parallel[index] as number) + evidence, -PARALLEL.most), PARALLEL.most);
    }
  }

  #judgeHealth(value: number): boolean {
    const { facts } = this;
    const { usual } = facts;
    facts.recent += (value - facts.recent) * WEIGHT.recent;
    if (!this.isWell) {
      if (facts.recent < usual.mean + UNWELL.within) facts.unwellFor = 0;
      return false;
    }
    const deviations = (value - usual.mean) / Math.max(Math.sqrt(usual.variance), SLOWING.leastDeviation);
    if (this.isKnown)
      facts.slowing = Math.max(facts.slowing + Math.min(deviations, SLOWING.most) - SLOWING.allowance, 0);
    if (facts.slowing >= SLOWING.alarm) return this.#becameSlower();
    // What our own load does to it must not become the usual, and neither must the start of a slowdown.
    if (!this.isKnown || (!this.isParallel && facts.slowing < SLOWING.most)) this.#learnUsual(value);
    return false;
  }

  #learnUsual(value: number): void {
    const { usual } = this.facts;
    const weight = Math.max(1 / ++this.facts.answers, WEIGHT.usual);
    const difference = value - usual.mean;
    usual.mean += weight * difference;
    usual.variance = (1 - weight) * (usual.variance + weight * difference ** 2);
  }

  #becameSlower(): true {
    const { facts } = this;
    if (this.isParallel) facts.overloadGap = OVERLOAD.times * facts.meanGap;
    facts.parallel = [Math.min(facts.parallel[0], PARALLEL.doubted), Math.min(facts.parallel[1], PARALLEL.doubted)];
    this.#singles = [];
    facts.slowing = 0;
    facts.unwellFor = UNWELL.longest;
    return true;
  }
}
