import { gaps } from "../../dist/src/commands/bench/politeness-meter.js";

export { arrival, PeakCounter } from "../../dist/src/commands/bench/politeness-meter.js";

/** The least gap between these requests, in milliseconds, with the benefit of the doubt. */
export function leastGap(requests) {
  if (requests.length < 2) throw new Error(`a gap needs two requests, and there were ${requests.length}`);
  return Math.min(...gaps(requests));
}
