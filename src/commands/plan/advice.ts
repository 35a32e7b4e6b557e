/** What sets a run's time, and the first option that shortens it in a simulation. */
import { GAIN, shorterDelay, shorterMinDelay, showDelay } from "../../run/advice.js";
import { showBytes, showSeconds } from "../../runtime/units.js";
import { delayOf } from "../../settings/hosts.js";
import type { Bound } from "./limit.js";
import type { Prediction, Predictor, Setup } from "./prediction.js";

export type Cause = Bound["cause"] | "lanes" | "bandwidth" | "max-hosts" | "cpu";

interface Change {
  /** The start of a sentence. */
  words: string;
  setup: Partial<Setup>;
}

/** The most that these options take. */
const MOST = { perIp: 256, lanes: 65_536, threads: 1024 };

export async function explain(
  setup: Setup,
  { tail, slowest: [first], onLink, onCores }: Prediction,
  predict: Predictor,
): Promise<{ limited_by: Cause | null; advice: string | null }> {
  if (!first) return { limited_by: null, advice: null };
  const least = Math.max(first.time, onLink, onCores);
  const largest: Cause = least === first.time ? first.cause : least === onLink ? "bandwidth" : "cpu";
  // Lanes and --max-hosts have no least time of their own. They are the cause if more of them help.
  const shortages: Cause[] = setup.maxHosts ? ["max-hosts", "lanes"] : ["lanes"];
  for (const cause of tail.all > least * GAIN ? [...shortages, largest] : [largest]) {
    for (const change of changesFor(cause, setup, first, tail.all / least)) {
      const then = (await predict(change.setup)).tail.all;
      if (then * GAIN <= tail.all)
        return { limited_by: cause, advice: `${change.words} would make it ${showSeconds(then / 1000)}.` };
    }
  }
  return { limited_by: largest, advice: null };
}

/** `excess` is the run's time over the least that it could take. */
function changesFor(cause: Cause, setup: Setup, { name }: Bound, excess: number): Change[] {
  const { perIp, ipDelay, hosts, limitRate = Infinity, bandwidth = Infinity, cores, threads } = setup;
  const ifAllowed = (option: string, change: Partial<Setup>): Change => ({
    words: `If the site allows it, ${option}`,
    setup: change,
  });
  switch (cause) {
    case "delay": {
      const [minDelay, delay] = [shorterMinDelay(setup), shorterDelay(delayOf(name, setup))];
      const forHost = ifAllowed(`--host-delay ${name}=${showDelay(delay)}`, {
        hosts: new Map(hosts).set(name, { ...hosts.get(name), delay }),
      });
      if (minDelay === undefined) return [forHost];
      return [{ words: `At best, --min-delay ${showDelay(minDelay)}`, setup: { minDelay } }, forHost];
    }
    case "cap": {
      const twice = Math.min(2 * perIp, MOST.perIp);
      return [ifAllowed(`--per-ip ${twice}`, { perIp: twice })];
    }
    case "ip-delay": {
      const half = Math.floor(ipDelay / 2);
      return [ifAllowed(`--ip-delay ${showDelay(half)}`, { ipDelay: half })];
    }
    case "lanes": {
      const lanes = Math.min(setup.lanes * Math.ceil(excess), MOST.lanes);
      return [{ words: `--lanes ${lanes}`, setup: { lanes } }];
    }
    case "max-hosts":
      return [{ words: "Leaving out --max-hosts", setup: { maxHosts: undefined } }];
    case "bandwidth":
      return limitRate < bandwidth
        ? [
            {
              words: `Raising --limit-rate to ${showBytes(2 * limitRate)} a second`,
              setup: { limitRate: 2 * limitRate },
            },
          ]
        : [{ words: "Twice the bandwidth, here or on more machines (--redis),", setup: { bandwidth: 2 * bandwidth } }];
    case "cpu": {
      const wanted = Math.min(threads < cores ? cores : 2 * cores, MOST.threads);
      const channels = Math.max(setup.channels, Math.ceil(wanted / perIp));
      const options = `--threads ${wanted}${channels > setup.channels ? ` --channels ${channels}` : ""}`;
      const words = wanted > cores ? `A machine with ${wanted} cores and ${options}` : options;
      return [{ words, setup: { cores: wanted, threads: wanted, channels } }];
    }
  }
}
