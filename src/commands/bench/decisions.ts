/** Which setting to try next and which to recommend, from the trials so far. There is no clock and no I/O here. */

export interface Candidate {
  /** It is there to compare with, and waits until the others are settled. */
  isExtra: boolean;
  /** Of each of its trials. */
  seconds: number[];
  /** It broke a promise in one of them. */
  isBroken: boolean;
}

/** A gain of a smaller share than this is not worth a change, however steady the trials are. */
const LEAST_GAIN = 0.03;

/** With fewer trials than this on either side, a gain may be luck. */
const TRIALS_TO_TELL = 3;

export const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1] as number;

export const spread = (values: number[]): number => Math.max(...values) - Math.min(...values);

/** The first setting that has kept every promise, and the others that have, the fastest first. */
function contest<One extends Candidate>(candidates: One[]): [usual: One | undefined, rivals: One[]] {
  const [usual, ...rivals] = candidates.filter(({ seconds, isBroken }) => seconds.length > 0 && !isBroken);
  return [usual, rivals.sort((a, b) => median(a.seconds) - median(b.seconds))];
}

/**
 * The trials still to run as things stand, in order. The default is the first candidate. Each gets `repeat` trials, and
 * one that may beat the default gets enough to tell, as does the default then.
 */
export function trialsToRun<One extends Candidate>(candidates: One[], repeat: number): One[] {
  const [usual, rivals] = contest(candidates);
  const toBeat = Math.max(...(usual?.seconds ?? [])) * (1 - LEAST_GAIN);
  const close = rivals.filter(({ seconds }) => Math.min(...seconds) < toBeat);
  const planned = new Map(candidates.map((one) => [one, one.seconds.length]));
  const trials: One[] = [];
  // They take turns, so that a busy moment of the machine does not fall on one alone.
  const bringUp = (some: One[], count: number): void => {
    for (let round = 1; round <= count; round++) {
      for (const one of some.filter((each) => (planned.get(each) as number) < round)) {
        planned.set(one, round);
        trials.push(one);
      }
    }
  };
  const main = candidates.filter(({ isExtra }) => !isExtra);
  bringUp(main, repeat);
  for (const rival of close) bringUp([usual as One, rival], TRIALS_TO_TELL);
  bringUp(candidates, repeat);
  return trials;
}

/** The default, unless another beats it by more than the trials of both differ. One that broke a promise is left out. */
export function recommend<One extends Candidate>(candidates: One[]): One | undefined {
  const [usual, rivals] = contest(candidates);
  return usual && (rivals.find((rival) => beats(rival.seconds, usual.seconds)) ?? usual);
}

function beats(rival: number[], usual: number[]): boolean {
  if (Math.min(rival.length, usual.length) < TRIALS_TO_TELL) return false;
  return median(usual) - median(rival) > Math.max(spread(usual) + spread(rival), median(usual) * LEAST_GAIN);
}
