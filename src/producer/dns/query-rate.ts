/**
 * How many queries a second the resolver can take. Silence alone says nothing, since many names have dead name servers.
 * A query counts as dropped only once its name has been answered at a later try.
 */

/** The queries that were sent within one second. */
export interface Round {
  readonly startedAt: number;
  answered: number;
  dropped: number;
}

const ROUND = 1000;

/** Fewer drops than this in a round, in number or for each answer, are the ordinary losses of UDP and of slow names. */
const OVERLOAD = { drops: 3, perAnswer: 0.15, remembered: 60_000 };

/** The rate falls to a share of what was answered. It then grows by one more `step` with each round that uses it up. */
const RATE = { share: 0.9, least: 10, step: 0.02 };

export class QueryRate {
  perSecond = Infinity;
  #round: Round = { startedAt: -Infinity, answered: 0, dropped: 0 };
  #loweredAt = -Infinity;
  #growth = 1;

  /** The round of a query that is sent now. `othersWait` says that a higher rate would be used. */
  sent(at: number, othersWait: boolean): Round {
    if (at - this.#round.startedAt >= ROUND) {
      this.#round = { startedAt: at, answered: 0, dropped: 0 };
      if (othersWait) {
        this.#growth += RATE.step;
        this.perSecond *= this.#growth;
      }
    }
    return this.#round;
  }

  /** `unanswered` is the round in which the same query was last sent in vain. */
  answered(at: number, round: Round, unanswered: Round | undefined): void {
    round.answered++;
    // Drops from before the rate was last lowered say nothing about the new one.
    if (!unanswered || unanswered.startedAt <= this.#loweredAt) return;
    if (++unanswered.dropped < Math.max(OVERLOAD.drops, unanswered.answered * OVERLOAD.perAnswer)) return;
    this.perSecond = Math.max(RATE.least, unanswered.answered * RATE.share);
    this.#loweredAt = at;
    this.#growth = 1;
  }

  /** Silence is now more likely the resolver's doing than the name's. */
  isOverloaded(at: number): boolean {
    return at - this.#loweredAt < OVERLOAD.remembered;
  }
}
